/* crew.h - the workers of a job, as its master knows them. */
#pragma once

#include "launcher.h"
#include "sched/sched.h"

/* An attempt that has been sent to a worker, and has not been heard to end. */
struct errand {
	struct attempt_id id;
	struct sched_order order;
	double started;
	bool awaits_check; /* the worker is asked whether an earlier run's output will do */
	uint32_t millionths;
	struct counters counters; /* the last that it reported */
};

/* Its number is the scheduler's, and is new for each connection. */
struct member {
	struct master *master;
	uint32_t number, host;
	uint32_t node;     /* a standing master's number for its machine */
	struct link *link; /* NULL once it is lost */
	pid_t pid;         /* of the one that the master has started for itself; 0 for any other */
	struct site *site; /* NULL unless it was launched */
	enum { MEMBER_NEW, MEMBER_PREPARING, MEMBER_READY, MEMBER_WORKING } state;
	uint32_t slots, most[PHASE_COUNT];
	uint64_t memory, silent_ticks;
	struct errand *errands;
	size_t errand_count;

	char *name;         /* as it gave it */
	char *dialled;      /* the master's host, as it knows that */
	char *from;         /* its own; NULL if that is the master's machine, reached by loopback */
	uint16_t port;      /* of its server */
	bool shares_output; /* it sees the staging directory */
	bool follows;       /* the list of maps' outputs */
	size_t told;        /* how much of that */
};

struct crew {
	struct member **members;
	size_t count;
	struct member *own;
	uint32_t false_starts; /* of that one, in a row */
};

struct master;

/* Start the master's own worker, on a socket that only they hold. */
int crew_start_own(struct master *m, struct error *e) MUST_CHECK;
/* Takes a connection from elsewhere. */
void crew_admit(struct connection c, void *master);
/* Let the scheduler use a worker that is ready. */
void crew_employ(struct master *m, struct member *w);
/* Give up on one, and say how it was lost. */
int crew_lose(struct master *m, struct member *w, const char *how, struct error *e) MUST_CHECK;
/* Count a tick of silence against each, and give up on those that have had too many. */
void crew_watch(struct master *m, double tick_seconds);
/* A worker that can be given orders, or NULL. */
struct member *crew_on_host(const struct crew *c, uint32_t host);
const char *member_name(const struct member *w);
struct errand *member_errand(const struct member *w, struct attempt_id id);
void member_drop_errand(struct member *w, struct errand *errand);
/* Dismiss all. The master's own has ended its attempts and gone by then. */
void crew_dismiss(struct master *m, bool keep);
void crew_free(struct crew *c);
