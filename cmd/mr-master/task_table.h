/*
 * task_table.h - each task's committed output: where it lies, what went into it, and whether an
 * earlier run has made it already. That run is in the journal, or in the --reuse directory.
 */
#pragma once

#include "job_dirs.h"
#include "mr-master/reuse/takeover.h"

struct task_entry {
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

struct task_table {
	struct job_dirs *dirs;
	const struct plan *plan;
	const struct watch *watch;
	struct task_entry *entries[PHASE_COUNT];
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
int task_table_open(struct task_table *l, struct job_dirs *dirs, struct error *e) MUST_CHECK;
/* After a job that succeeded, what it did not use is dropped from the --reuse directory. */
void task_table_close(struct task_table *l, bool succeeded);
struct task_entry *task_entry(struct task_table *l, struct attempt_id id);
/* The phase whose tasks make the parts. */
enum phase task_table_last_phase(const struct task_table *l);

char *task_table_pieces_path(const struct task_table *l, uint32_t task);
/* Where an attempt writes; and where a task's committed files are, which --reuse moves. */
struct paths task_table_paths(struct task_table *l, struct attempt_id id);
struct paths task_table_committed_paths(struct task_table *l, struct attempt_id task);
void paths_free(struct paths *p);
/* Is the task's output among its results, rather than a segment that stays where it was made? */
bool task_table_keeps_output(const struct task_table *l, struct attempt_id id);
/* Is it written in the staging directory? */
bool task_table_is_staged(const struct task_table *l, struct attempt_id id);

/* Before an attempt starts: clear its way, and write a local reducer's list of segments. */
int task_table_prepare(struct task_table *l, struct attempt_id id, struct error *e) MUST_CHECK;

enum { ADOPT_NOTHING, ADOPT_DONE, ADOPT_AFTER_CHECK };

/*
 * Commit the task if its output was made before, and would be made the same again. If the attempt
 * is for another machine, that may first have to check the dependencies that are left in to_check:
 * call again once its verdict has been given to the takeover.
 */
int task_table_adopt(struct task_table *l, struct attempt_id id, bool runs_here,
                     struct buffer *to_check, struct error *e) MUST_CHECK;
/* Append what a committed task's commands depended on. False if they were not traced. */
bool task_table_read_dependencies(struct task_table *l, struct attempt_id task, struct buffer *to);
int task_table_commit(struct task_table *l, const struct outcome *outcome, uint32_t holder,
                      struct error *e) MUST_CHECK;
/* A worker has that segment from an earlier run, and it may be adopted. */
void task_table_find_held(struct task_table *l, struct attempt_id id, uint64_t digest,
                          uint32_t holder);
void task_table_abandon(struct task_table *l, struct attempt_id task);
int task_table_revoke(struct task_table *l, struct attempt_id task, struct error *e) MUST_CHECK;
/* Remove the files of an attempt that was not committed. */
void task_table_discard(struct task_table *l, struct attempt_id id);
/* Are a task's committed files as they were? */
bool task_table_checks_out(struct task_table *l, struct attempt_id task);
/* The same as an error, for when it is too late to run the task again. */
int task_table_verify(struct task_table *l, struct attempt_id task, struct error *e) MUST_CHECK;
/* Is it for several partitions, whose parts are its side files? */
bool task_table_shares_task(const struct task_table *l, struct attempt_id id);
