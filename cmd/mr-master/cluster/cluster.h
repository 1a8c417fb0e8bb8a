/* cluster.h - what a master has and does only because its job is on other machines. */
#pragma once

#include "mr-master/workers.h"
#include "net/acceptor.h"
#include "task/server.h"

/* All zero for a job on one machine. */
struct cluster {
	struct keyring keys;
	struct acceptor *acceptor;
	struct address listening;
	struct server server;
	struct launcher launcher;
	struct hex secret;   /* the key of the job's servers */
	struct hex manifest; /* the digest of the list of its files */
	struct hex probe;    /* what a worker finds in the staging directory, if it sees that */

	/* Each map whose output has come or gone, in turn. A worker with reducers has a cursor. */
	uint32_t *changes;
	size_t change_count;

	double first_ready; /* when a worker first was; 0 before */
	bool is_gathering;  /* workers are kept waiting, so that all can say what they hold */
	struct worker_conn *asked; /* to split the input on its host */
	uint64_t *absent_ticks;
	size_t absent_count;
};

int cluster_open(struct master *m, struct error *e) MUST_CHECK;
/* From time to time, and whenever something that it waits for may have happened. */
int cluster_tend(struct master *m, struct error *e) MUST_CHECK;
/* Fail if the job has waited too long for a host that holds some of its input. */
int cluster_watch(struct master *m, double tick_seconds, struct error *e) MUST_CHECK;
bool cluster_owns(const struct cluster *c, pid_t pid);
/* Answer a new worker's hello. */
void cluster_answer_hello(struct master *m, struct worker_conn *w);
void cluster_forget(struct master *m, struct worker_conn *w);
/* No new worker is taken from then on. */
void cluster_stop_listening(struct cluster *c);
void cluster_close(struct cluster *c);

/* map_locations.c */

/* Send ahead what a worker needs to find an attempt's input, and make way for its results. */
int prepare_attempt(struct master *m, struct worker_conn *w, struct assignment *a, struct error *e)
    MUST_CHECK;
/* Whatever else comes of an attempt, its results can no longer be delivered. */
void close_inbox(struct master *m, struct attempt_id id);
/* A map has been committed, revoked or abandoned. */
void note_output(struct master *m, uint32_t task);
/* Tell a worker of the outputs that it has not heard of, as far as it listens. */
void tell_outputs(struct master *m, struct worker_conn *w);
