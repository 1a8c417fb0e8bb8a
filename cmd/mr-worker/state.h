/* state.h - what the parts of a worker share while it serves one master. */
#pragma once

#include "cli/options.h"
#include "net/async_conn.h"
#include "net/peer.h"
#include "slot.h"
#include "task/server.h"
#include "task/work_dirs.h"

/* What a worker has when its master is on another machine, or may be. */
struct remote_worker {
	struct work_dirs place;
	struct server server;
	struct address master; /* its server */
	struct credentials credentials;
	char *output;   /* the job's, to know what was kept for the same */
	bool is_shared; /* the master's staging directory is here too */
	bool keeps;     /* the job may be resumed */
	pid_t preparer;
	struct task_stats *stats; /* the preparer's, and then the splitter's */
	size_t turn;              /* among the directories */

	pid_t splitter;
	struct async_conn *pieces;
};

/* Where every map's output is, as the lines that mr-fetch reads. Reducers follow the file. */
struct outputs {
	char *path;
	int fd;
	uint64_t size, lines_due;
	struct buffer waiting;
	struct event *flush;
};

struct worker {
	const struct options *own;
	const char *dialled; /* NULL unless the master is reached over TCP */
	const char *name;    /* of this machine, as the master is to know it */
	struct event_base *base;
	struct async_conn *master;
	int signals;
	struct slot *slots;
	uint64_t ticks;
	struct buffer outbox; /* lines for the master */

	char *job, *key;
	struct plan plan;
	struct watch watch;
	bool is_compiled;
	char *why_untraced;   /* NULL until a command has needed to run without a tracer */
	struct buffer pieces; /* for the next "run" or "offer" */
	struct remote_worker remote;
	struct outputs outputs;

	bool is_node_agent; /* the master is a standing one */
	struct agent *agents;

	bool dismissed; /* the master has said that it is done */
	int result, caught;
	struct error *error;
};

/* session.c */

/* Until the connection ends, or a signal comes. No process is left afterwards. */
void worker_serve(struct worker *w, struct connection c);
int worker_compile_plan(struct worker *w, struct error *e) MUST_CHECK;
/* Fail unless the next word is the version of the protocol that we speak. */
int take_version(struct tsv_line *line, struct error *e) MUST_CHECK;
/* Tell the master why we cannot go on, and stop. */
void worker_give_up(struct worker *w, const struct error *e);

/* remote_worker.c */

/* Act on "cluster": make directories, start a server, and begin to fetch the job's files. */
int remote_worker_open(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;
/* See to those of its own children that have ended. */
void remote_worker_reap(struct worker *w);
bool remote_worker_owns(const struct remote_worker *p, pid_t pid);
/* Give an attempt paths on this machine, which are added to the list. */
void remote_worker_relocate(struct worker *w, struct attempt *a, struct strings *paths);
/* Append an ended attempt's logs for the master, and remove what it has no more use for. */
void remote_worker_report(const struct slot *s, bool done, struct buffer *to);
void remote_worker_close(struct worker *w);

/* local_input.c: the input on this machine's own disks. */

int local_input_split(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;
/* Let other workers read the task whose pieces have just come. */
int local_input_offer(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;

/* outputs.c */

/* Act on "output", "count" or "await". */
int outputs_receive(struct worker *w, const char *verb, struct tsv_line *line, struct error *e)
    MUST_CHECK;
/* Start to feed the list to a reducer, on a socket that this takes. */
void outputs_follow(struct worker *w, struct slot *s, int socket);
/* Give each reducer what it has not had, as far as it takes it. */
void outputs_feed(struct worker *w);
void outputs_close(struct outputs *o);

/* node_agent.c: these three act on "pool", "open" and "close". */

int node_agent_join(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;
int node_agent_open(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;
int node_agent_close(struct worker *w, struct tsv_line *line, struct error *e) MUST_CHECK;
void node_agent_reap(struct worker *w);
/* At each tick: end the workers that outstay their jobs. */
void node_agent_watch(struct worker *w);
void node_agent_dismiss(struct worker *w);
