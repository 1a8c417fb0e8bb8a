/*
 * splitter.h - run mr-split, and file its pieces by task as they come.
 *
 * Inputs on another host's disks are split there, so each run of inputs that share a host has an
 * mr-split of its own, one after another.
 */
#pragma once

#include "input/piece.h"
#include "mr-master/cluster/hosts.h"
#include "net/async_conn.h"
#include "task_table.h"

struct splitter {
	struct task_table *table;
	struct hosts *hosts;
	uint64_t slots;
	/* Called after each task has been added to the task table, and at the end. */
	void (*notify)(void *context);
	void *context;
	struct event_base *base;

	bool has_started, ended;
	int result;
	struct error error;
	uint64_t total_size; /* with compressed input counted as it is likely to unpack */

	uint32_t host; /* 0, or the other machine whose worker has to split next */
	size_t first_input, input_end;
	int relayed; /* a file of what that has sent so far */
	struct buffer columns;

	uint32_t task_limit; /* as in its stats */
	pid_t pid;
	struct task_stats *stats;
	struct async_conn *pieces;
	int fd; /* of the open task's file */
	struct buffer waiting;
	uint64_t fingerprint;
};

/* Add mr-split's arguments. spared may be NULL, and so may spool, for another machine. */
void splitter_arguments(const struct plan *plan, uint64_t slots, const char *spool,
                        const char *spared, struct strings *argv);
/* Add those that keep an mr-split on this machine from the files that the job writes. */
void splitter_own_files(const struct plan *plan, const struct watch *watch, struct strings *argv);
/* The first six members are the caller's to set, and the rest zeroed. Stop it even on failure. */
int splitter_start(struct splitter *s, struct error *e) MUST_CHECK;
/* Append the "split" line for that host. It may be asked again, if its worker is lost half way. */
int splitter_ask(struct splitter *s, struct buffer *to, struct error *e) MUST_CHECK;
int splitter_relay(struct splitter *s, const char *piece, struct error *e) MUST_CHECK;
void splitter_end_relay(struct splitter *s);
/* Once they are known: fail if there are more reduce tasks than there is memory for. */
int splitter_check_reducers(const struct task_table *l, struct error *e) MUST_CHECK;
void splitter_stop(struct splitter *s);
/* Spool no task from that number on, until this is called again. 0 is no limit. */
void splitter_limit(struct splitter *s, uint32_t tasks);
/* Remove what was spooled for a task that will never run again. */
void splitter_release(const struct splitter *s, uint32_t task);

typedef void piece_visitor(const struct piece *p, void *context);
int visit_pieces(const struct task_table *l, uint32_t task, piece_visitor *visit, void *context,
                 struct error *e) MUST_CHECK;
