/* local_worker.h - the worker that a master starts for itself, on a socket that only they hold. */
#pragma once

#include "net/link.h"
#include "place.h"

struct local_worker {
	pid_t pid;
	struct link *link;
	uint32_t number;       /* the scheduler's, which is new for each process */
	uint32_t slots;        /* 0 until it has said hello */
	uint32_t false_starts; /* in a row */
	uint64_t silent_ticks;
};

/* Start one, and tell it of the job. */
int local_worker_start(struct local_worker *w, const struct place *place, uint64_t slots,
                       struct event_base *base, line_handler *handle, void *context,
                       struct error *e) MUST_CHECK;
/* Returns once it has ended its attempts and gone. Accepts one that is not running. */
void local_worker_stop(struct local_worker *w);
