/* shipping.h - the files that --file and --archive put in each attempt's working directory. */
#pragma once

#include "plan/watch.h"

static inline bool
ships_files(const struct plan *plan)
{
	return plan->commands.files.count + plan->commands.archives.count > 0;
}

static inline bool
runs_in_private_directory(const struct plan *plan)
{
	return ships_files(plan) || plan->commands.has_private_directory;
}

/* Put in the place of each pattern of --file and --archive what it matches, if anything. */
void expand_shipped_patterns(struct plan *plan);

#define SHIPPED_NAME "/shipped"

/* The allocated path of the directory, in a job's first, where they are made ready. */
char *shipped_path(const char *job_directory);
/*
 * Once a job: copy the files, unpack the archives, and link to whatever else in the caller's
 * directory the commands name. memory is for decoders.
 */
int ship(const struct plan *plan, const struct watch *watch, const char *job_directory,
         size_t memory, struct error *e) MUST_CHECK;
/* A link in a job's directory to a file of the user's. A name that is taken is left as it is. */
int link_to_original(const char *original, const char *path, struct error *e) MUST_CHECK;
/* Make the directories between root and the last part of path, but through no link. */
int make_parents(const char *root, char *path, struct error *e) MUST_CHECK;
/* Give a shipped name a second path below the shipped directory, unless that is taken. */
void link_place(const char *shipped, const char *name, const char *place);
/* The names and paths of the local files that are shipped under their own names, by turns. */
struct strings shipped_places(const struct plan *plan);
/* The path without a leading "./", or NULL if it leads out of the caller's directory. */
const char *path_inside(const char *path);
/* Fail if a command runs a shipped file that its file system forbids. */
int check_shipped_programs(const struct plan *plan, const struct watch *watch,
                           const char *job_directory, struct error *e) MUST_CHECK;
int fail_as_noexec(const char *program, struct error *e);
/* Fold into a hash what changes when any of the originals does. */
uint64_t shipped_fingerprint(const struct plan *plan, uint64_t seed);
/* The commands that the job's attempts run. */
struct strings list_commands(const struct plan *plan, const struct watch *watch);
/* The allocated path of what was shipped to give a name or one below it, or NULL. */
char *shipped_original(const struct plan *plan, const char *name);

enum shipped_as { NOT_SHIPPED, AS_FILE, AS_ARCHIVE };
/* How that was shipped. */
enum shipped_as shipped_as(const struct plan *plan, const char *name);
