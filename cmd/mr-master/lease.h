/* lease.h - the slots that a job has from a standing master, which it gives back when it can. */
#pragma once

#include "crew.h"

/* The descriptor on which the job's master finds the standing one. */
enum { POOL_FD = 3 };

/* All zero for a job that has its machines to itself. Node 0 is the master's own worker. */
struct lease {
	struct link *link;
	struct holding {
		uint32_t node, slots;
		bool is_barred;
	} * holdings;
	size_t count;
	uint32_t held, limit;
	uint32_t demand; /* as it was last told */
	bool has_spoken, wants_backup;
	struct buffer progress;
};

void lease_open(struct master *m);
/* How many slots a worker may use. */
uint32_t lease_slots(struct master *m, const struct member *w);
/* After the scheduler has had its turn: say what the job needs, and give back what it does not. */
void lease_settle(struct master *m);
/* From time to time, and at the end. */
void lease_report(struct master *m);
void lease_shun(struct master *m, const struct member *w);
void lease_close(struct lease *l);
/* Tell the pool that no more slots are needed, whether or not any were. */
void lease_end(void);
