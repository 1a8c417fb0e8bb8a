/*
 * ledger.h - each task's committed output: where it lies, what went into it, and whether an
 * earlier run has made it already. That run is in the journal, or in the --reuse directory.
 */
#pragma once

#include "place.h"
#include "takeover.h"

struct ledger_entry {
	struct commit commit; /* of this run if committed; else perhaps of an earlier one */
	uint64_t fingerprint; /* of what goes into the task now */
	uint64_t size;
	uint32_t first_attempt; /* those before it were earlier runs' */
	uint32_t committed_as;  /* the attempt that this run started, and may have found done */
	uint32_t list;          /* the list of segments that a reducer last started on */
	uint32_t host;          /* the machine that a map's input is on, if it is on only one */
	uint32_t holder;        /* one more than the worker that has a map's segment; 0 if we do */
	uint8_t fetch_failures;
	bool committed, offered, packed, abandoned;
	bool is_judged; /* whether an earlier run's work serves has been settled */
};

struct ledger {
	struct place *place;
	const struct options *options;
	struct ledger_entry *entries[PHASE_COUNT];
	size_t allocated[PHASE_COUNT];
	uint32_t tasks[PHASE_COUNT];
	uint32_t partitions, parts_per_task;
	uint64_t seeds[PHASE_COUNT]; /* of all tasks' fingerprints */
	uint32_t list;               /* counts the changes to the maps' commits */
	uint32_t unclaimed; /* an earlier run's maps whose output only some worker can have */
	bool list_written;
	uint64_t list_fingerprint; /* 0 until it is worked out */
	char *reuse;               /* absolute, or NULL */
	int reuse_lock;
	uint64_t
	    inputs; /* under --update, their fingerprint from before the job; 0 if they have none */
	struct takeover takeover;
};

/* An attempt's files. */
struct paths {
	char *input, *output, *results, *work;
};

/* Close it even on failure. */
int ledger_open(struct ledger *l, struct place *place, struct error *e) MUST_CHECK;
/* After a job that succeeded, what it did not use is dropped from the --reuse directory. */
void ledger_close(struct ledger *l, bool succeeded);
struct ledger_entry *ledger_entry(struct ledger *l, struct attempt_id id);
/* The phase whose tasks make the parts. */
enum phase ledger_last_phase(const struct ledger *l);

char *ledger_pieces_path(const struct ledger *l, uint32_t task);
/* Where an attempt writes; and where a task's committed files are, which --reuse moves. */
struct paths ledger_paths(struct ledger *l, struct attempt_id id);
struct paths ledger_committed_paths(struct ledger *l, struct attempt_id task);
void paths_free(struct paths *p);
/* Is the task's output among its results, rather than a segment that stays where it was made? */
bool ledger_keeps_output(const struct ledger *l, struct attempt_id id);
/* Is it written in the staging directory? */
bool ledger_is_staged(const struct ledger *l, struct attempt_id id);

/* Before an attempt starts: clear its way, and write a local reducer's list of segments. */
int ledger_prepare(struct ledger *l, struct attempt_id id, struct error *e) MUST_CHECK;

enum { ADOPT_NOTHING, ADOPT_DONE, ADOPT_AFTER_CHECK };

/*
 * Commit the task if its output was made before, and would be made the same again. If the attempt
 * is for another machine, that may first have to check the dependencies that are left in to_check:
 * call again once its verdict has been given to the takeover.
 */
int ledger_adopt(struct ledger *l, struct attempt_id id, bool runs_here, struct buffer *to_check,
                 struct error *e) MUST_CHECK;
/* Append what a committed task's commands depended on. False if they were not traced. */
bool ledger_read_dependencies(struct ledger *l, struct attempt_id task, struct buffer *to);
int ledger_commit(struct ledger *l, const struct outcome *outcome, uint32_t holder, struct error *e)
    MUST_CHECK;
/* A worker has that segment from an earlier run, and it may be adopted. */
void ledger_find_held(struct ledger *l, struct attempt_id id, uint64_t digest, uint32_t holder);
void ledger_abandon(struct ledger *l, struct attempt_id task);
int ledger_revoke(struct ledger *l, struct attempt_id task, struct error *e) MUST_CHECK;
/* Remove the files of an attempt that was not committed. */
void ledger_discard(struct ledger *l, struct attempt_id id);
/* Are a task's committed files as they were? */
bool ledger_checks_out(struct ledger *l, struct attempt_id task);
/* The same as an error, for when it is too late to run the task again. */
int ledger_verify(struct ledger *l, struct attempt_id task, struct error *e) MUST_CHECK;
/* Is it for several partitions, whose parts are its side files? */
bool ledger_shares_task(const struct ledger *l, struct attempt_id id);
