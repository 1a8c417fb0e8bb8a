/* role.h - what a worker is to one master. The master's first message decides which. */
#pragma once

#include "master_conn.h"

enum { OUT_OF_TURN = 1 };

struct role {
	/* Returns 0, -1, or OUT_OF_TURN. */
	int (*obey)(struct role *self, const struct to_worker *m, struct error *e);
	/* Some child has ended. May be NULL. */
	void (*reap)(struct role *self);
	/* Called every TICK_MILLISECONDS. */
	void (*tick)(struct role *self);
	void (*close)(struct role *self);
};

/* It runs a job's attempts in the master's own directories. */
struct role *local_worker_new(struct master_conn *master, const char *job);
/* It runs them in directories of its own, and serves those to other machines. */
struct role *remote_worker_new(struct master_conn *master, const char *job);
/* In a pool: it starts a remote worker for each job, as that job's user. */
struct role *node_agent_new(struct master_conn *master, double timeout);
