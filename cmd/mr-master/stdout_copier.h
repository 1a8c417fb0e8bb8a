/*
 * stdout_copier.h - copy committed parts to standard output, in order, and end the job after the
 * last. A thread does the writing, since the reader may be slow.
 *
 * A part waits in scratch for the reader and for the parts before it, and spooled input waits for
 * its map. So in a job with no reducers, new maps are held back while many parts wait, and the
 * spooling while many maps do.
 */
#pragma once

#include <pthread.h>

#include "splitter.h"

struct stdout_copier {
	struct loop *loop;
	struct splitter *splitter;
	bool removes; /* each part once it is out */
	bool streams; /* parts go out while tasks run, so that holding those back frees room */
	struct event *done; /* the thread has written its batch; NULL if the job has -o */
	uint32_t next;      /* the first task whose part has not been given to the thread */

	uint32_t waiting_parts; /* committed, and not yet given to it */
	uint64_t waiting_size, batch_size;
	uint64_t room; /* in scratch, lately */

	/* The thread's while it is busy. */
	bool busy;
	struct strings batch;
	pthread_t thread;
	int result;
	struct error error;
};

/* After a signal its thread may block until the process ends, so c must last as long. */
int stdout_copier_open(struct stdout_copier *c, struct loop *loop, struct splitter *splitter,
                       struct error *e) MUST_CHECK;
void stdout_copier_note_commit(struct stdout_copier *c, struct attempt_id task, const char *output);
/* Start on the parts that are safe to write, and tell scheduler and splitter how far to go. */
void stdout_copier_advance(struct stdout_copier *c);
/* Finish the batch, so that standard output does not end mid-line, unless a signal comes. */
void stdout_copier_close(struct stdout_copier *c);
