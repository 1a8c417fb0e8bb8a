/* work_dirs.h - a job's private directory in each of a machine's scratch directories. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define JOB_PREFIX "mr-job-"
/* In a job's directory: it is kept or can be resumed. The file names its output, or holds "-". */
#define KEEP_MARK "/keep"

enum { JOB_ID_SIZE = 16 };

static inline bool
is_job_id(const char *text)
{
	return strlen(text) == JOB_ID_SIZE && strspn(text, "0123456789abcdef") == JOB_ID_SIZE;
}

int invent_job_id(char id[JOB_ID_SIZE + 1], struct error *e) MUST_CHECK;
/* Read the id of the job whose journal that is. */
bool journal_job(const char *journal, char job[JOB_ID_SIZE + 1]);

enum maker {
	MADE_BY_OTHERS,
	MADE_BY_A_RUN, /* or not there */
	MADE_UNMARKED  /* by 0.3.0, or by a run that has yet to mark it */
};

/* Who made what has the name of a job's directory, or of a staging directory? */
enum maker directory_maker(const char *path);
/* lockdir_acquire for one of those. It fails, and touches nothing, if others made it. */
int lockdir_acquire_for_run(const char *path, struct error *e) MUST_CHECK;

/* Empty when zeroed. */
struct work_dirs {
	struct strings directories;
	int *locks;
};

enum work_dir_kind {
	WORK_DIR_NEW,     /* a master's, for a job that nobody else can know of */
	WORK_DIR_RESUMED, /* a master's again */
	WORK_DIR_NUMBERED /* a worker's: a number follows the id, the first whose lock is free */
};

/* A full scratch directory is passed over, unless all are. */
bool work_dirs_wants(const struct strings *scratch, size_t which);
/* Returns 1, or 0 if that scratch directory has one already. kept_for is NULL, or for its mark. */
int work_dirs_add(struct work_dirs *dirs, const char *scratch, const char *job,
                  enum work_dir_kind kind, const char *kept_for, struct error *e) MUST_CHECK;
void work_dirs_close(struct work_dirs *dirs, bool keep);
