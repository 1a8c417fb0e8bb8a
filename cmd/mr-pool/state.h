/* state.h - what the parts of a standing master share. */
#pragma once

#include "cli/options.h"
#include "net/acceptor.h"
#include "net/async_conn.h"
#include "os/account.h"
#include "pool/config.h"
#include "proto/pool_protocol.h"
#include "proto/protocol.h"
#include "status/progress.h"
#include "task/work_dirs.h"

/* A job's part of one node. */
struct allocation {
	struct node *node;
	uint32_t slots;
	unsigned false_starts; /* of its worker there */
	double opened;
	bool is_open; /* that worker has been asked for */
	bool is_shunned;
};

struct job {
	struct tenant tenant; /* first, so that a job's master is its job */
	TAILQ_ENTRY(job) in_list;
	struct pool *pool;
	char id[JOB_ID_SIZE + 1];
	char *user, *name, *pool_name, *queue, *viewers, *controllers;
	enum job_state state;
	enum fault fault;                   /* of one that has failed */
	uint64_t submitted, started, ended; /* seconds since 1970 */
	struct job_progress progress;
	bool is_being_killed; /* it is to be killed */

	/* While it has a process: the one that takes it in, and then its own master. */
	pid_t pid;
	struct async_conn *conn;
	char *key; /* NULL until that listens for workers */
	uint64_t port;
	bool was_clustered, has_spoken;
	bool is_finishing; /* its tasks are over, and it publishes or notifies */
	uint32_t demand;
	unsigned restarts;
	double launched;
	bool is_recovered; /* any node may hold some of its work */
	double due;        /* it is not started before then */
	uint32_t limit;    /* as it was last told */
	struct allocation *allocations;
	size_t allocation_count;
};

TAILQ_HEAD(job_list, job);

/* A machine's slots: the master's own, which are number 0, or a worker's. */
struct node {
	LIST_ENTRY(node) in_list;
	struct pool *pool;
	uint32_t number, slots, taken;
	char *name, *user;
	uint64_t memory, silent_ticks;
	struct async_conn *conn; /* NULL for the master's own */
};

/* A connection that has not said what it is, or a client that waits. */
struct client {
	LIST_ENTRY(client) in_list;
	struct pool *pool;
	struct async_conn *conn;
	struct user_name user;
	bool may_work;
	bool has_asked, is_killing;
	struct job *awaited;
	struct attempt_id killed;
	uint64_t idle_ticks;
};

struct pool {
	const struct options *options;
	struct config config;
	struct event_base *base;
	struct event *review; /* made active when slots may have to move */
	char *directory, *journal;
	int journal_fd;
	uint64_t journal_lines;
	struct user_name user;
	double began;

	int listeners[3]; /* two of --listen, and the page's */
	struct acceptor *lobbies[3];
	size_t listener_count;
	const char *tcp; /* the address, if it listens on one */

	struct job_list jobs, history; /* oldest first */
	size_t job_count, history_count;
	uint64_t submissions;
	struct sharing sharing;
	LIST_HEAD(, node) nodes;
	uint32_t node_numbers, slots;
	LIST_HEAD(, client) clients;

	pid_t page;
	int result;
	struct error error;
};

static inline bool
is_over(const struct job *j)
{
	return j->state >= JOB_SUCCEEDED;
}

/* serve.c */
int pool_serve(const struct options *o, struct error *e) MUST_CHECK;
/* Stop, since the state can no longer be kept. */
void pool_fail(struct pool *p, const struct error *e);
static inline void
pool_review(struct pool *p)
{
	event_active(p->review, 0, 0);
}

/* registry.c: the jobs, in memory and in the journal. */

/* Fail if the directory has a journal or jobs that are not a master's. */
int registry_check(const char *directory, struct error *e) MUST_CHECK;
int registry_open(struct pool *p, struct error *e) MUST_CHECK;
void registry_close(struct pool *p);
/* From the words of a submission after its verb. NULL if they are malformed. */
struct job *job_new(struct pool *p, const char *user, struct tsv_line *line);
/* By its id, or by the start of that if only one has it. */
struct job *job_find(const struct pool *p, const char *id, struct error *e);
char *job_directory(const struct job *j);
/* Journal the job as it now is. If it is to last, that is on the disk afterwards. */
int job_record(struct job *j, bool lasts, struct error *e) MUST_CHECK;
/* Queue one that has arrived; move one to the history; or remove one, with its directory. */
void job_enqueue(struct job *j);
void job_end(struct job *j, enum job_state state);
void job_forget(struct job *j);
void trim_history(struct pool *p);

/* job_masters.c: the jobs' own masters, and the slots that they hold. */

/* Start jobs, and move slots, as the policy says. */
void job_masters_review(struct pool *p);
void job_master_reaped(struct job *j, int status);
void job_master_kill(struct job *j);
/* A job's worker on a node has ended, or the node itself has gone. */
void job_master_lost_worker(struct job *j, struct node *n, const char *cause);
void job_master_lost_node(struct job *j, const struct node *n);

/* nodes.c */

struct node *node_new(struct pool *p, uint32_t number);
void node_describe(struct node *n, const char *name, const char *user, uint64_t slots,
                   uint64_t memory);
/* Takes the link of a caller that has said hello. */
void node_greet(struct pool *p, struct async_conn *conn);
void nodes_watch(struct pool *p, double tick_seconds);
void node_remove(struct node *n);

/* clients.c */

void client_admit(struct connection c, void *pool);
void clients_watch(struct pool *p);
/* Tell those who wait for a job how it stands. */
void clients_tell(struct job *j);
/* A job's master has said whether an attempt that it was to kill was running. */
void clients_hear_kill(struct job *j, struct tsv_line *line);
void client_free(struct client *c);

/* run_as_user.c: what is done for a caller by a process of the job's user, which takes its
 * connection.
 */

int user_process_take_in(struct client *c, struct job *j, struct error *e) MUST_CHECK;
/* The words are mr-job's verb, a task or attempt, and whether JSON is wanted. */
int user_process_show(struct client *c, const struct job *j, struct tsv_line *line, struct error *e)
    MUST_CHECK;
int user_process_pass_on_result(struct client *c, const struct job *j, struct error *e) MUST_CHECK;
