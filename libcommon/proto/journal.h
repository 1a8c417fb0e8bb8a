/*
 * journal.h - a job's append-only record. See mr-journal(5).
 *
 * It is never synced: a line that is lost costs only the work that it told of, and a "commit" is
 * believed only if the files that it speaks of still check out.
 */
#pragma once

#include "proto/protocol.h"

enum { JOURNAL_VERSION = 1 };
#define JOURNAL_NAME "/journal"
#define ENVIRONMENT_NAME "/environment"

/* Append whole lines of words, each after its checksum. */
int journal_append(int fd, const char *path, struct bytes lines, struct error *e) MUST_CHECK;

/* Told of each line: its first word, and the rest. Setting line->bad ends the replay there. */
typedef void journal_visitor(const char *kind, struct tsv_line *line, void *context);

/*
 * Visit the lines up to the first that is torn or damaged, and return their size. A journal of
 * another version is an error.
 */
int64_t journal_replay(const char *path, journal_visitor *visit, void *context, struct error *e)
    MUST_CHECK;

/* A "commit" line: this attempt's output is the task's. */
struct commit {
	struct attempt_id id;
	uint64_t fingerprint; /* of all that went into it */
	uint64_t stamp;       /* of its files, as they were then */
	uint64_t digest;
	uint64_t skipped_records, skipped_files;
	bool took_records; /* its command accepted at least one */
};

void commit_write(const struct commit *c, struct buffer *to);
struct commit commit_read(struct tsv_line *line);
