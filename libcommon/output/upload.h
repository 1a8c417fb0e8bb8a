/* upload.h - an output in a store, which cannot be renamed into place: _SUCCESS comes last. */
#pragma once

#include "base/error.h"

enum standing {
	OUTPUT_ABSENT,
	OUTPUT_UNFINISHED, /* a run died while it was putting it there */
	OUTPUT_WHOLE,
	OUTPUT_FOREIGN /* no job's, since it has no _SUCCESS */
};

/* Returns an enum standing. Fails if a job's output holds an object that the job did not write. */
int upload_survey(const char *output, struct error *e) MUST_CHECK;
/* Make the output hold just what a directory does. If it replaces one, that stays until all is
 * there. */
int upload(const char *directory, const char *output, bool replaces, struct error *e) MUST_CHECK;
/* Remove its _SUCCESS. */
int upload_unmark(const char *output, struct error *e) MUST_CHECK;
