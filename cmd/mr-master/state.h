/* state.h - what the parts of the master's event loop share. */
#pragma once

#include "backlog.h"
#include "master.h"
#include "mr-master/cluster/cluster.h"
#include "mr-master/pool/pool_slots.h"
#include "report.h"
#include "splitter.h"
#include "status/progress.h"
#include "stdout_copier.h"

struct master {
	const struct plan *plan;
	const struct watch *watch;
	struct task_table *table;
	struct event_base *base;
	struct sched *sched;
	struct splitter splitter;
	struct hosts hosts;
	struct workers workers;
	struct cluster cluster;
	struct pool_slots pool_slots;
	const struct plan *own_plan; /* what its own worker is given */
	const struct watch *own_watch;
	uint64_t ticks;
	pid_t page; /* the status page's server */
	struct progress progress;
	uint64_t slots;
	uint32_t maps_added;
	bool input_ended;
	bool adopts; /* every descendant is the job's, and orphans become our children */

	const struct outcome *outcome; /* the one that the scheduler is being told of */
	uint32_t holder;               /* of its output, as the scheduler numbers those */
	struct failure latest, last_abandoned;
	struct left_out left_out;

	struct stdout_copier *copier; /* NULL unless the output is standard output */
	uint32_t copied;
	struct backlog backlog;
	bool finished; /* every task has */

	bool over;
	int result;
	struct error *error;
	struct ending_of_job *ending;
};

/* actions.c */

/* Stop the loop if a step has failed. Only the first failure is the job's. */
void master_check(struct master *m, int result, const struct error *e);
void master_warn(struct master *m, const char *format, ...) PRINTF(2);
/* Pass an event to the scheduler. Its attempt has the number that the journal knows. */
void master_post_event(struct master *m, struct sched_event event);
/* Take over the attempt's task from an earlier run, or send it to its worker. */
int master_start_attempt(struct master *m, struct running_attempt attempt, struct error *e)
    MUST_CHECK;
/* Carry out all that the scheduler orders. Every callback ends here. */
void master_advance(struct master *m);
/* Start to copy to standard output the parts that are safe to, and end the job after the last. */
int master_copy_parts(struct master *m, struct error *e) MUST_CHECK;

/* live.c */

struct job_progress master_progress(const struct master *m);
/* Write down, for mr-job, what the journal does not have: how the running attempts stand. */
void live_write(const struct master *m);
void live_remove(const struct master *m);

/* worker_messages.c */

/* Instead of -1, when the fault is in the line. */
enum { MALFORMED_MESSAGE = -2 };
int master_receive(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
    MUST_CHECK;
