/* slots.h - a worker's runners, in its event loop. */
#pragma once

#include "outputs.h"
#include "task/runner.h"

struct slots {
	struct master_conn *master;
	struct runner_job *job;
	/* NULL, or what is called when an attempt has ended, before the master is told. */
	void (*on_end)(const struct assignment *a, bool is_done, void *context);
	void *context;
	struct slot *first;
};

/* outputs is NULL, or the list that a reducer is to follow. The master is told how it ends. */
int slots_start(struct slots *all, const struct assignment *a, struct bytes pieces,
                struct outputs *outputs, struct error *e) MUST_CHECK;
void slots_kill(struct slots *all, struct attempt_id id);
void slots_tick(struct slots *all);
/* End all attempts, and tell the master of none. */
void slots_close(struct slots *all);
