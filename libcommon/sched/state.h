/* state.h - the scheduler's state, which grows with maps plus reducers. For its own files only. */
#pragma once

#include "sched/sched.h"

enum task_state { TASK_WAITING, TASK_RUNNING, TASK_DONE, TASK_ABANDONED };

struct task {
	uint64_t size, digest;
	uint32_t attempts;  /* started so far */
	uint32_t committed; /* which attempt, when it is done */
	uint16_t failures;
	uint16_t setbacks; /* attempts lost through no fault of the task */
	uint8_t state, running;
	bool was_read; /* reducers may have taken the output with that digest */
	bool skipping; /* it has failed enough for bad records to be looked for */
	bool wide;     /* it needs all of a worker's memory */
};

struct phase_state {
	struct task *tasks;
	size_t count;
	size_t fresh;      /* tasks from here on have never been started */
	uint32_t *retries; /* tasks before that which are waiting again, oldest first */
	size_t retry_first, retry_count;
	uint32_t done, abandoned;
	struct attempt_id last_abandoned;
	uint64_t size, finished_size;

	/* Of attempts that succeeded: how long work takes. */
	uint32_t timed;
	double timed_seconds, timed_size, shortest;
};

struct running {
	struct attempt_id id;
	uint32_t worker, slots;
	double started, advanced; /* when it last reported progress */
	double fraction;
	uint64_t size;
	bool skipping;
	bool doomed; /* it has been ordered killed */
};

struct worker {
	uint32_t slots, taken; /* no slots once it is lost */
};

struct sched {
	struct sched_policy policy;
	struct phase_state phases[PHASE_COUNT];
	bool input_ended, over;
	struct worker *workers;
	size_t worker_count;
	struct running *running;
	size_t running_count;
	struct sched_order *orders;
	size_t order_first, order_count;
};

static inline struct task *
task_of(const struct sched *s, struct attempt_id id)
{
	return &s->phases[id.phase].tasks[id.task];
}

/* The running attempt of a phase that most needs a backup, or NULL. */
const struct running *find_straggler(const struct sched *s, enum phase phase, double now);
