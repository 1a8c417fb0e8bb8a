/* workers.h - the workers of a job, as its master knows them. */
#pragma once

#include "mr-master/cluster/launcher.h"
#include "sched/sched.h"

/* An attempt that has been sent to a worker, and has not been heard to end. */
struct running_attempt {
	struct attempt_id id;
	struct sched_action action;
	double started;
	bool awaits_check; /* the worker is asked whether an earlier run's output will do */
	uint32_t millionths;
	struct counters counters; /* the last that it reported */
};

/* Its number is the scheduler's, and is new for each connection. */
struct worker_conn {
	struct master *master;
	uint32_t number, host;
	uint32_t node;           /* a standing master's number for its machine */
	struct async_conn *conn; /* NULL once it is lost */
	pid_t pid; /* of the one that the master has started for itself; 0 for any other */
	struct launched_host *launched_host; /* NULL unless it was launched */
	enum { WORKER_NEW, WORKER_PREPARING, WORKER_READY, WORKER_WORKING } state;
	uint32_t slots, most[PHASE_COUNT];
	uint64_t memory, silent_ticks;
	struct running_attempt *attempts;
	size_t attempt_count;

	char *name;         /* as it gave it */
	char *dialled;      /* the master's host, as it knows that */
	char *from;         /* its own; NULL if that is the master's machine, reached by loopback */
	uint16_t port;      /* of its server */
	bool shares_output; /* it sees the staging directory */
	bool follows;       /* the list of maps' outputs */
	size_t told;        /* how much of that */
};

struct workers {
	struct worker_conn **conns;
	size_t count;
	struct worker_conn *own;
	uint32_t false_starts; /* of that one, in a row */
};

struct master;

/* Start the master's own worker, on a socket that only they hold. */
int workers_start_own(struct master *m, struct error *e) MUST_CHECK;
/* Takes a connection from elsewhere. */
void workers_accept(struct connection c, void *master);
/* Let the scheduler use a worker that is ready. */
void workers_schedule_on(struct master *m, struct worker_conn *w);
/* Give up on one, and say how it was lost. */
int workers_lose(struct master *m, struct worker_conn *w, const char *how, struct error *e)
    MUST_CHECK;
/* Count a tick of silence against each, and give up on those that have had too many. */
void workers_watch(struct master *m, double tick_seconds);
/* A worker that can be given orders, or NULL. */
struct worker_conn *workers_on_host(const struct workers *c, uint32_t host);
const char *worker_conn_name(const struct worker_conn *w);
struct running_attempt *worker_conn_attempt(const struct worker_conn *w, struct attempt_id id);
void worker_conn_drop_attempt(struct worker_conn *w, struct running_attempt *attempt);
/* Dismiss all. The master's own has ended its attempts and gone by then. */
void workers_stop(struct master *m, bool keep);
void workers_free(struct workers *c);
