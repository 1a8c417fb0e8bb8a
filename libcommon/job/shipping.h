/* shipping.h - the files that --file and --archive put in each attempt's working directory. */
#pragma once

#include "job/options.h"

static inline bool
ships_files(const struct options *o)
{
	return o->files.count + o->archives.count > 0;
}

#define SHIPPED_NAME "/shipped"

/* The allocated path of the directory, in a job's first, where they are made ready. */
char *shipped_path(const char *job_directory);
/*
 * Once a job: copy the files, unpack the archives, and link to whatever else in the caller's
 * directory the commands name. memory is for decoders.
 */
int ship(const struct options *o, const char *job_directory, size_t memory, struct error *e)
    MUST_CHECK;
/* Once an attempt: make its directory, with a link to each of those. */
int link_shipped(const char *job_directory, const char *directory, struct error *e) MUST_CHECK;
/* Fold into a hash what changes when any of the originals does. */
uint64_t shipped_fingerprint(const struct options *o, uint64_t seed);
/* Visit each command that the job's attempts run. */
void visit_commands(const struct options *o, void (*visit)(const char *command, void *context),
                    void *context);
/* The allocated path of what was shipped to give a name, or a name below it. NULL if nothing was.
 */
char *shipped_original(const struct options *o, const char *name);
