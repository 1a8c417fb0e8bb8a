/* sweep.h - clear away what dead runs have left in a scratch directory. */
#pragma once

#include "job/workplace.h"

#define STAGING_ENDING ".mr-stage"
/* In a job's directory: a link to its staging directory. */
#define STAGING_LINK "/staging"

/* output is this run's, or NULL: what was kept for the same output goes too, unless by that job. */
void sweep(const char *scratch, const char *output, const char *own_job);
/* Read the id of the job whose journal that is. */
bool journal_job(const char *journal, char job[JOB_ID_SIZE + 1]);
