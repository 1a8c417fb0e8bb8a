/* submission.h - a job as it is handed to a standing master: a directory with all that it needs. */
#pragma once

#include "plan/watch.h"

/* In the master's directory for the job. */
#define GIVEN_NAME "/given"
#define MESSAGES_NAME "/messages"
#define PRINTED_NAME "/printed" /* the output, if there is no -o */
/* In the submission. */
#define OPTIONS_NAME "/options"
#define INPUT_NAME "/input"

bool submission_reads_stdin(const struct plan *plan);
/*
 * Fill a directory with the options, a copy of each script and shipped file, and standard input if
 * the job reads that. If the client waits, it writes --counters and --report itself.
 */
int submission_make(const struct plan *plan, const struct watch *watch, bool waits,
                    const char *directory, struct error *e) MUST_CHECK;
/*
 * Add the options of the submission in a job's directory to plan and watch, and take on its working
 * directory, umask and environment.
 */
int submission_load(struct plan *plan, struct watch *watch, const char *job_directory,
                    struct error *e) MUST_CHECK;
/* Fail now for a path that would fail the job later. */
int submission_check(const struct plan *plan, struct error *e) MUST_CHECK;
/*
 * For a master that does not see the caller's directory. With listed at 0, could the caller have
 * had this relative path? For ".", did it have more than listed names? Only the names at the top of
 * that directory are known.
 */
bool submission_had(const struct plan *plan, const char *path, uint64_t listed);
/* What list_caller_names gave there. */
struct strings submission_names(const struct plan *plan);
/* Delete the stored variables, once the job has ended. */
void submission_forget_environment(const char *job_directory);
