/* slots.h - a machine's runners, in the event loop of a worker or a master. */
#pragma once

#include <event2/event.h>

#include "task/runner.h"

struct slots {
	struct event_base *base;
	struct runner_job *job;
	/* Takes the messages that a worker sends of progress and of ends. */
	void (*report)(void *context, struct typed_line message);
	void *context;
	/* NULL, or what is called when an attempt has ended, before that is reported. */
	void (*on_end)(const struct assignment *a, bool is_done, void *context);
	void (*detach)(void *attached);
	struct slot *first;
};

/* input is -1, or its standard input. attached is NULL, or is given to detach when it ends. */
int slots_start(struct slots *all, const struct assignment *a, struct bytes pieces, int input,
                void *attached, struct error *e) MUST_CHECK;
void slots_kill(struct slots *all, struct attempt_id id);
void slots_tick(struct slots *all);
/* End all attempts, and report none. */
void slots_close(struct slots *all);
