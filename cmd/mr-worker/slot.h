/* slot.h - one running attempt, as its worker watches it. */
#pragma once

#include <event2/event.h>
#include <sys/resource.h>

#include "log.h"
#include "net/async_conn.h"
#include "task/attempt.h"

/* How often slot_watch is called. */
enum { TICK_MILLISECONDS = 100 };

struct slot {
	struct slot *next;
	struct attempt_id id;
	pid_t guard;
	struct task_stats *stats;
	int errors; /* the pipe that is its standard error */
	struct event *errors_ready;
	struct log log;
	double started;
	char *work, *results;
	struct async_conn *list; /* NULL, or what tells a reducer where the maps' outputs are */
	uint64_t fed;            /* how much of that it has had */

	uint64_t activity; /* a number that changes when it makes progress */
	uint64_t stamp;    /* of its results, when they were last looked at */
	uint64_t idle_ticks, ticks_since_told, ticks_since_counters;
	bool told_to_end, counters_due;
};

/*
 * The guard holds the link to the master open, so that its end means that no attempt is left.
 * input is its standard input, or -1.
 */
struct slot *slot_start(struct attempt attempt, struct event_base *base, int conn, int input,
                        struct error *e);
/* Append a "progress" line if there has been any, and end the attempt after too long without. */
void slot_watch(struct slot *s, double timeout, struct buffer *to);
void slot_kill(struct slot *s);
/* Once the guard and all its descendants have gone: append "ended". Returns whether it is done. */
bool slot_end(struct slot *s, int wait_status, const struct rusage *usage, struct buffer *to);
void slot_free(struct slot *s);
