/*
 * registry.h - a pool's jobs: in memory, in its journal, and their directories. It starts no
 * process and opens no connection. Each record of the journal is a whole job.
 *
 * Why a submitted job is not lost. The client is told "done" only after registry_accept, which
 * comes after the job's files are synced, and which syncs the directory's name and then the record.
 * A crash before that leaves at most a directory with no record, which the next registry_open
 * removes; the client has had no answer, and submits again. After it, every registry_open queues
 * the job again until a record says that it has ended. A torn record can only be the last, since
 * nothing is appended after a write has failed, and each start writes a new journal, which is
 * synced before it is renamed into place.
 *
 * Why it is not run twice. The client chooses the id, so a job that is submitted again is found
 * here, for as long as it is in the history. The end of a job is synced before any client is told
 * of it, and an ended job is never queued. A job whose end was not recorded is started again, and
 * may repeat attempts, but only one run can publish: a job's master dies with its pool, the next
 * one needs the lock of the staging directory, and it knows an output that is already in place by
 * the file "published" (see mr-journal(5)). So the record that a job is running needs no sync.
 */
#pragma once

#include <bsd/sys/tree.h>
#include <sys/queue.h>

#include "proto/journal.h"

struct job_entry {
	struct job_record record;  /* owns its strings */
	char *directory;           /* it is the caller that makes this */
	struct job_master *master; /* the caller's */
	TAILQ_ENTRY(job_entry) in_list;
	RB_ENTRY(job_entry) in_index;
};

struct job_list {
	TAILQ_HEAD(, job_entry) jobs; /* oldest first */
	size_t count;
};

struct registry {
	struct job_list arriving, active, history;
	RB_HEAD(job_index, job_entry) index;
	char *journal, *jobs_directory;
	int fd;
	uint64_t appended; /* records, since the journal was rewritten */

	/* Once a write has failed, so do all. The caller may ask to be told, and must stop. */
	bool has_failed;
	struct error failure;
	void (*on_failure)(void *context);
	void *context;
};

static inline bool
has_ended(const struct job_entry *j)
{
	return j->record.state >= JOB_SUCCEEDED;
}

/* Fail if the directory has a journal or jobs that are not a pool's. It needs no lock. */
int registry_check(const char *directory, struct error *e) MUST_CHECK;
/* Recover, with every job that has not ended queued. Close it even on failure. */
int registry_open(struct registry *r, const char *directory, uint64_t history, struct error *e)
    MUST_CHECK;
void registry_close(struct registry *r);

/* By its id, or by the start of that if only one has it. */
struct job_entry *registry_find(struct registry *r, const char *id, struct error *e);
/* A job that is arriving, and that a crash forgets. Its id must be well-formed and new. */
struct job_entry *registry_add(struct registry *r, const char *user, const struct job_request *q);
/* Remove a job that is arriving or has ended, and its directory. */
void registry_forget(struct registry *r, struct job_entry *j);
/* Forget all but so many of those that have ended. */
void registry_trim(struct registry *r, uint64_t history);

/* These return false after a failure, and then nobody may be told of the change. */

/* Queue a job whose files have been synced. */
bool registry_accept(struct registry *r, struct job_entry *j) MUST_CHECK;
bool registry_start(struct registry *r, struct job_entry *j) MUST_CHECK;
/* The caller has changed its priority or its flags. */
bool registry_save(struct registry *r, const struct job_entry *j) MUST_CHECK;
bool registry_end(struct registry *r, struct job_entry *j, enum job_state state) MUST_CHECK;
