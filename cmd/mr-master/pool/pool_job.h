/* pool_job.h - a job that a standing master has started, and that lives in a directory of its
 * state.
 */
#pragma once

#include "mr-master/job_dirs.h"

/* Take on the job's streams, and make its options: ours, and then those that were submitted. */
int pool_job_enter(struct plan *plan, struct watch *watch, struct error *e) MUST_CHECK;
/* Make the snapshot ready for the master's own worker, and the options that go with it. */
int pool_job_localise(const struct job_dirs *p, struct plan *here, struct watch *watch,
                      struct error *e) MUST_CHECK;
/* Note which directory is about to become the output, so that a later run can tell that it has. */
int pool_job_note_output(const struct job_dirs *p, const char *staged, struct error *e) MUST_CHECK;
bool pool_job_has_published(const struct job_dirs *p);
/* Copy the journal and the logs into the job's directory, before the place is closed. */
void pool_job_archive(const struct job_dirs *p);
