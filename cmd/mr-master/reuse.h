/* reuse.h - the --reuse directory: each map's results, named by the fingerprint of its input. */
#pragma once

#include "job/journal.h"

/* Returns the descriptor that locks it. *real is set to its allocated, absolute path. */
int reuse_open(const char *directory, char **real, struct error *e) MUST_CHECK;
char *reuse_entry_path(const char *directory, uint64_t fingerprint);
char *reuse_attempt_path(const char *directory, const char *job, struct attempt_id id);
#define REUSE_RECORD "/record"

/* Make an attempt's results the entry for its fingerprint. Returns 0 if there is one already. */
int reuse_store(const char *directory, const char *results, const struct outcome *outcome,
                const struct commit *commit, struct error *e) MUST_CHECK;
/* Read an entry's commit, and append its "ended" line, both as if they were of the attempt id. */
bool reuse_load(const char *directory, uint64_t fingerprint, struct attempt_id id,
                struct commit *commit, struct buffer *ended);
/* Remove unfinished entries and, unless used is NULL, those not in it. Sorts used. */
void reuse_prune(const char *directory, uint64_t *used, size_t count);
