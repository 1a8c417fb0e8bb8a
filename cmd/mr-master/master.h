/* master.h - the event loop around the scheduler. */
#pragma once

#include "task_table.h"

struct ending_of_job {
	int caught;           /* the signal that stopped it, or 0 */
	bool cut_short;       /* its machines were taken away */
	bool was_killed;      /* through the standing master */
	struct buffer report; /* if a task's failure ended it: more than fits in an error */
};

/*
 * Run every task, and copy the parts to standard output if that is where they go. No process is
 * left afterwards. signals is from catch_signals, and own_plan are for the master's own worker.
 */
int master_run(struct task_table *table, const struct plan *own_plan, const struct watch *own_watch,
               int signals, struct ending_of_job *ending, struct error *e) MUST_CHECK;
