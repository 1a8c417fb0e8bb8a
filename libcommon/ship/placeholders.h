/*
 * placeholders.h - let a command that lists its private directory see the caller's names too.
 *
 * A tracer sees that a directory is listed, but not what is wanted of it, as by *.bed. So each name
 * that was not shipped becomes an empty file or directory, which goes again just before any use.
 * The command picks the names that it would pick in the caller's directory, and if it then uses
 * one, that is a file that it has looked for in vain.
 */
#pragma once

#include "ship/shipping.h"

/* A word file in a job's first directory. Commands are traced where there is one. */
#define CALLER_NAMES "/caller-names"

/*
 * The relative paths of all that is in this directory, and in those below it from which files are
 * shipped. A directory's ends in a slash.
 */
struct strings list_caller_names(const struct plan *plan);
/* Write the file, if the plan is one that needs it. */
int save_caller_names(const struct plan *plan, const struct strings *names,
                      const char *job_directory, struct error *e) MUST_CHECK;
bool has_caller_names(const char *job_directory);

bool is_placeholder(const char *path);
/*
 * In both, rest follows the private directory's path, and is empty or starts with a slash. The
 * first returns false if that directory could not be given all of the caller's names.
 */
bool placeholders_add(const char *job_directory, const char *private_dir, const char *rest);
/* Remove any that is on the way to that path. */
void placeholder_remove(const char *private_dir, const char *rest);
