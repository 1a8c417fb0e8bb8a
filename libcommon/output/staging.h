/* staging.h - move an output from its claimed staging directory into place, through crashes. */
#pragma once

#include "base/error.h"

#define STAGING_ENDING ".mr-stage"
/* In a staging directory: where the output is put together. */
#define STAGED_OUTPUT "/output"

/* The allocated path of the directory beside an output in which it is built. */
char *staging_path(const char *output);
/* Finish the replacement that a run was making when it died, if any. Do this before all else. */
int staging_recover(const char *staging, struct error *e) MUST_CHECK;
/* Fail now if staging_publish would. output is NULL if it is to be uploaded instead. */
int staging_check(const char *staging, const char *output, bool replaces, struct error *e)
    MUST_CHECK;
/* The staged output must be whole and synced. After a failure the output is as it was. */
int staging_publish(const char *staging, const char *output, bool replaces, struct error *e)
    MUST_CHECK;
/* Remove the directory, unless it has the only copy of an output, and close its lock. */
void staging_remove(const char *staging, int *lock);
