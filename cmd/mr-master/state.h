/* state.h - what the parts of the master's event loop share. */
#pragma once

#include "emitter.h"
#include "local_worker.h"
#include "master.h"
#include "progress.h"
#include "report.h"
#include "splitter.h"

struct master {
	const struct options *options;
	struct ledger *ledger;
	struct event_base *base;
	struct sched *sched;
	struct splitter splitter;
	struct local_worker worker;
	struct progress progress;
	uint64_t slots;
	uint32_t maps_added;
	bool input_ended;
	bool adopts; /* every descendant is the job's, and orphans become our children */

	const struct outcome *outcome; /* the one that the scheduler is being told of */
	struct failure latest, last_abandoned;
	struct left_out left_out;

	struct emitter *emitter; /* NULL unless the output is standard output */
	uint32_t emitted;
	bool finished; /* every task has */

	bool over;
	int result;
	struct error *error;
	struct ending_of_job *ending;
};

/* orders.c */

/* Stop the loop if a step has failed. Only the first failure is the job's. */
void master_check(struct master *m, int result, const struct error *e);
/* Pass an event to the scheduler. Its attempt has the number that the journal knows. */
void master_tell(struct master *m, struct sched_event event);
/* Carry out all that the scheduler orders. Every callback ends here. */
void master_advance(struct master *m);
/* Start to copy to standard output the parts that are safe to, and end the job after the last. */
int master_emit(struct master *m, struct error *e) MUST_CHECK;

/* news.c */

/* Act on a line from the worker. */
int master_hear(struct master *m, struct words *line, struct error *e) MUST_CHECK;
