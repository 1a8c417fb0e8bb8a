/*
 * job_dirs.h - where a run keeps its files: a private directory in each scratch directory, and a
 * staging directory beside the output, which also holds the journal.
 */
#pragma once

#include "output/committer.h"
#include "proto/journal.h"
#include "task/work_dirs.h"

struct job_dirs {
	const struct plan *plan;
	const struct watch *watch;
	char job[JOB_ID_SIZE + 1];
	struct work_dirs work;
	struct committer committer;
	char *journal;
	int journal_fd;
	int copy_fd;  /* a second journal in the window, if that cannot hold a link to the first */
	bool resumed; /* the journal holds an earlier run */
	bool is_published; /* an earlier run of this very job has put the output in place */
};

/* Lock, clear what dead runs have left, and begin the journal. Close the place even on failure. */
int job_dirs_open(struct job_dirs *p, const struct plan *plan, const struct watch *watch,
                  struct error *e) MUST_CHECK;
int job_dirs_record(struct job_dirs *p, struct bytes lines, struct error *e) MUST_CHECK;
/* Under Slurm or a standing master, a job that is cut short can be resumed unasked. */
static inline bool
job_dirs_stay(const struct job_dirs *p, bool cut_short)
{
	return p->plan->output.resume ||
	       (cut_short && (p->plan->cluster.slurm || p->plan->pool.directory != NULL) &&
	        p->plan->output.path != NULL);
}

/* The directory in which mr-job finds the job while it runs. */
static inline const char *
job_dirs_status_directory(const struct job_dirs *p)
{
	return p->plan->pool.directory != NULL ? p->plan->pool.directory
	                                       : p->work.directories.items[0];
}

/* Remove all that is not to be kept or resumed. */
void job_dirs_close(struct job_dirs *p, bool to_resume);
