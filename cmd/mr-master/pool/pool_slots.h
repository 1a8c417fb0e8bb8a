/* pool_slots.h - the slots that a job has from a standing master, which it gives back when it can.
 */
#pragma once

#include "mr-master/workers.h"

/* The descriptor on which the job's master finds the standing one. */
enum { POOL_FD = 3 };

/* All zero for a job that has its machines to itself. Node 0 is the master's own worker. */
struct pool_slots {
	struct async_conn *conn;
	struct holding {
		uint32_t node, slots;
		bool is_blacklisted;
	} * local_input;
	size_t count;
	uint32_t held, limit;
	uint32_t demand; /* as it was last told */
	bool has_spoken, wants_backup;
	struct buffer progress;
};

void pool_slots_open(struct master *m);
/* How many slots a worker may use. */
uint32_t pool_slots_slots(struct master *m, const struct worker_conn *w);
/* After the scheduler has had its turn: say what the job needs, and give back what it does not. */
void pool_slots_settle(struct master *m);
/* From time to time, and at the end. */
void pool_slots_report(struct master *m);
void pool_slots_blacklist(struct master *m, const struct worker_conn *w);
void pool_slots_close(struct pool_slots *l);
/* Tell the pool that no more slots are needed, whether or not any were. */
void pool_slots_end(void);
