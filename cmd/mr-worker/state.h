/* state.h - what the parts of a worker share while it serves one master. */
#pragma once

#include "job/server.h"
#include "job/workplace.h"
#include "net/link.h"
#include "net/peer.h"
#include "slot.h"

/* What a worker has when its master is on another machine, or may be. */
struct outpost {
	struct workplace place;
	struct server server;
	struct address master; /* its server */
	struct pass pass;
	char *output;   /* the job's, to know what was kept for the same */
	bool is_shared; /* the master's staging directory is here too */
	bool keeps;     /* the job may be resumed */
	pid_t preparer;
	struct meter *meter; /* the preparer's, and then the splitter's */
	size_t turn;         /* among the directories */

	pid_t splitter;
	struct link *pieces;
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
	struct link *master;
	int signals;
	struct slot *slots;
	uint64_t ticks;
	struct buffer news; /* lines for the master */

	char *job, *key;
	struct options options;
	bool options_finished;
	char *why_untraced;   /* NULL until a command has needed to run without a tracer */
	struct buffer pieces; /* for the next "run" or "offer" */
	struct outpost outpost;
	struct outputs outputs;

	bool is_agency; /* the master is a standing one */
	struct agent *agents;

	bool dismissed; /* the master has said that it is done */
	int result, caught;
	struct error *error;
};

/* session.c */

/* Until the connection ends, or a signal comes. No process is left afterwards. */
void worker_serve(struct worker *w, struct connection c);
int worker_finish_options(struct worker *w, struct error *e) MUST_CHECK;
/* Fail unless the next word is the version of the protocol that we speak. */
int take_version(struct words *line, struct error *e) MUST_CHECK;
/* Tell the master why we cannot go on, and stop. */
void worker_give_up(struct worker *w, const struct error *e);

/* outpost.c */

/* Act on "cluster": make directories, start a server, and begin to fetch the job's files. */
int outpost_open(struct worker *w, struct words *line, struct error *e) MUST_CHECK;
/* See to those of its own children that have ended. */
void outpost_reap(struct worker *w);
bool outpost_owns(const struct outpost *p, pid_t pid);
/* Give an attempt paths on this machine, which are added to the list. */
void outpost_relocate(struct worker *w, struct attempt *a, struct strings *paths);
/* Append an ended attempt's logs for the master, and remove what it has no more use for. */
void outpost_report(const struct slot *s, bool done, struct buffer *to);
void outpost_close(struct worker *w);

/* holdings.c: the input on this machine's own disks. */

int holdings_split(struct worker *w, struct words *line, struct error *e) MUST_CHECK;
/* Let other workers read the task whose pieces have just come. */
int holdings_offer(struct worker *w, struct words *line, struct error *e) MUST_CHECK;

/* outputs.c */

/* Act on "output", "count" or "await". */
int outputs_hear(struct worker *w, const char *verb, struct words *line, struct error *e)
    MUST_CHECK;
/* Start to feed the list to a reducer, on a socket that this takes. */
void outputs_follow(struct worker *w, struct slot *s, int socket);
/* Give each reducer what it has not had, as far as it takes it. */
void outputs_feed(struct worker *w);
void outputs_close(struct outputs *o);

/* agency.c: these three act on "pool", "open" and "close". */

int agency_join(struct worker *w, struct words *line, struct error *e) MUST_CHECK;
int agency_open(struct worker *w, struct words *line, struct error *e) MUST_CHECK;
int agency_close(struct worker *w, struct words *line, struct error *e) MUST_CHECK;
void agency_reap(struct worker *w);
/* At each tick: end the workers that outstay their jobs. */
void agency_watch(struct worker *w);
void agency_dismiss(struct worker *w);
