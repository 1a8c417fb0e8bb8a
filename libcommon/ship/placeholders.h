/*
 * placeholders.h - let a command that lists its private directory see the caller's names too.
 *
 * A tracer sees that a directory is listed, but not what is wanted of it, as by *.bed. So each name
 * that was not shipped becomes a link that leads nowhere. The command then picks the names that it
 * would pick in the caller's directory, and if it uses one, that is a file that it has looked for.
 */
#pragma once

#include "ship/shipping.h"

/* A word file in a job's first directory. Commands are traced where there is one. */
#define CALLER_NAMES "/caller-names"

/* Write that file, if the plan is one that needs it. */
int save_caller_names(const struct plan *plan, const struct strings *names,
                      const char *job_directory, struct error *e) MUST_CHECK;
int placeholders_add(const char *job_directory, const char *directory, struct error *e) MUST_CHECK;
/* If it is one. Call this before a command uses the path, so that it finds nothing there. */
void placeholder_remove(const char *path);
