/* reuse.h - the --reuse directory: each map's results, named by the fingerprint of its input. */
#pragma once

#include "proto/journal.h"
#include "takeover.h"

#define REUSE_RECORD "/record"

/* Hashes of what the fingerprint leaves out, so that a file may be renamed. 0 is not known. */
struct input_state {
	uint64_t names, digest;
};

/* What an entry says of itself. */
struct reuse_record {
	struct commit commit;
	struct input_state input;
	struct buffer ended; /* that line of the journal */
};

/*
 * Returns the descriptor that locks it. *real is set to its allocated, absolute path. The
 * directory gives the last run's seed, and keeps this one's.
 */
int reuse_open(const char *directory, uint64_t seed, struct earlier_run *earlier, char **real,
               struct error *e) MUST_CHECK;
char *reuse_entry_path(const char *directory, uint64_t fingerprint);
char *reuse_attempt_path(const char *directory, const char *job, struct attempt_id id);

/* Make an attempt's results the entry for its fingerprint. Returns 0 if there is one already. */
int reuse_store(const char *directory, const char *results, const struct reuse_record *record,
                struct error *e) MUST_CHECK;
/* Replace the record of an entry. */
int reuse_amend(const char *directory, const struct reuse_record *record, struct error *e)
    MUST_CHECK;
/* Read an entry's record, as if it were of the attempt id. The caller frees its line. */
bool reuse_load(const char *directory, uint64_t fingerprint, struct attempt_id id,
                struct reuse_record *record);
/* Remove unfinished entries and, unless used is NULL, those not in it. Sorts used. */
void reuse_prune(const char *directory, uint64_t *used, size_t count);
