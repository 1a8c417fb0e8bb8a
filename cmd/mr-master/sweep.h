/* sweep.h - clear away what dead runs have left in a scratch directory. */
#pragma once

#include "base/error.h"

#define JOB_PREFIX "mr-job-"
#define STAGING_ENDING ".mr-stage"
/* In a job's directory: a link to its staging directory. */
#define STAGING_LINK "/staging"
/* In a job's directory: it is kept or can be resumed. The file names its output, or holds "-". */
#define KEEP_MARK "/keep"

/* output is this run's, or NULL: what was kept for the same output goes too. */
void sweep(const char *scratch, const char *output);
/* Read the id of the job whose journal that is. */
bool journal_job(const char *journal, char job[17]);
