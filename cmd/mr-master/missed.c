#include "missed.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "os/mount.h"
#include "os/shell.h"
#include "output/staging.h"
#include "ship/caller.h"
#include "ship/shipping.h"

/* From the caller's directory, if it is in there. */
static struct path
shorten(const struct plan *plan, const char *path)
{
	const char *directory = plan->caller.directory;
	struct path name;

	if (directory != NULL && starts_with(path, PATH("%s/", directory)))
		for (path += strlen(directory); *path == '/' || starts_with(path, "./");)
			path++;
	name = format_path("%s", *path != '\0' ? path : ".");
	trim_slashes(name.text, 1);
	return name;
}

/* A link inside a shipped directory is there already, but what it leads to is not. */
static struct path
name_to_ship(const struct plan *plan, const char *path)
{
	const struct path name = shorten(plan, path);
	char real[PATH_MAX];

	return shipped_as(plan, name.text) == AS_FILE && realpath(path, real) != NULL
	           ? shorten(plan, real)
	           : name;
}

/* A file that has come since the attempt began, as on a shared disk, was rightly not found. */
static bool
existed(const char *path, double seconds_ago)
{
	struct statx st;

	if (statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_CTIME, &st) < 0)
		return false;

	const struct statx_timestamp made = st.stx_mask & STATX_BTIME ? st.stx_btime : st.stx_ctime;

	return (double)made.tv_sec + made.tv_nsec / 1e9 <
	       (double)calendar_milliseconds() / 1e3 - seconds_ago;
}

static bool
is_away_from_caller(const struct loop *loop)
{
	return loop->table->dirs->supervisor->caller_had != NULL && !caller_is_here(loop->plan);
}

static bool
caller_has(const struct loop *loop, const struct miss *miss, double seconds_ago)
{
	if (is_away_from_caller(loop))
		return loop->table->dirs->supervisor->caller_had(
		    loop->plan, shorten(loop->plan, miss->text).text, miss->names);
	return miss->kind == MISS_LISTING ? count_names(miss->text, NULL) > miss->names
	                                  : existed(miss->text, seconds_ago);
}

/*
 * What to ship so that the next run misses no sibling of the file. A Python package is a directory,
 * and an index is several files that differ in their last ending, as ref.fa.bwt and ref.fa.sa do.
 */
static struct path
pattern_for(const char *name)
{
	const char *first = strchr(basename(name), '.'), *last = strrchr(basename(name), '.');
	struct path pattern = format_path("%.*s*", last != NULL ? (int)(last - name) : 0, name);
	glob_t found = {0};

	if (fnmatch("?*/__init__.py", name, 0) == 0)
		pattern = format_path("%.*s", (int)(basename(name) - 1 - name), name);
	else if (first == last || glob(pattern.text, 0, NULL, &found) != 0 || found.gl_pathc < 3)
		pattern = format_path("%s", name);
	globfree(&found);
	return pattern;
}

/* The worker has the file on a disk of its own, which may also be ours, or be exported to us. */
static bool
is_seen_here(const struct miss *miss)
{
	return parent_identity(miss->text) == miss->names ||
	       (access(miss->text, F_OK) == 0 && !mount_is_local(miss->text));
}

/* Nobody expects a temporary directory to be shared, so a command may keep a cache there. */
static bool
is_temporary(const struct plan *plan, const char *path)
{
	return *shorten(plan, path).text == '/' &&
	       fnmatch("/@(tmp|var/tmp)/*", path, FNM_EXTMATCH) == 0;
}

/* A pool that is not where its client is cannot tell what that sees. */
static int
judge_written(const struct worker_conn *w, const struct miss *miss, struct error *e)
{
	struct loop *loop = w->workers->loop;

	if (is_seen_here(miss))
		return 0;
	if (!is_temporary(loop->plan, miss->text) && !is_away_from_caller(loop))
		return fail(
		    e, FAULT_DATA,
		    "%s on %s: a command wrote %s, which stays on that machine: write it in "
		    "$MR_OUTPUT_DIR to get it, or in $TMPDIR, or add --private-directory to leave "
		    "it there",
		    task_name(miss->id).text, SHOW(worker_name(w)), SHOW(miss->text));
	if (!loop->has_files_elsewhere)
		LOOP_WARN(loop,
		          "%s has left %s on %s, as others may: to get such files, write them in "
		          "$MR_OUTPUT_DIR",
		          task_name(miss->id).text, SHOW(miss->text), SHOW(worker_name(w)));
	loop->has_files_elsewhere = true;
	return 0;
}

int
judge_miss(const struct worker_conn *w, const struct miss *miss, struct error *e)
{
	struct loop *loop = w->workers->loop;
	const struct running_attempt *attempt = worker_attempt(w, miss->id);
	const struct path name = name_to_ship(loop->plan, miss->text);
	struct buffer word = {0};

	if (miss->kind == MISS_UNTRACED)
		LOOP_WARN(loop,
		          "%s lacks the caller's files, and cannot tell whether commands miss any, "
		          "since %s: name all that they need with --file",
		          SHOW(worker_name(w)), SHOW(miss->text));
	if (miss->kind == MISS_WRITTEN)
		return judge_written(w, miss, e);
	if (miss->kind == MISS_UNTRACED ||
	    !caller_has(loop, miss, attempt != NULL ? machine_time() - attempt->started : 0))
		return 0;
	if (miss->kind == MISS_ROUTINE) {
		LOOP_WARN(loop, "%s looked for %s, which %s does not have",
		          task_name(miss->id).text, SHOW(miss->text), SHOW(worker_name(w)));
		return 0;
	}
	shell_quote(&word, pattern_for(name.text).text);
	if (miss->kind == MISS_LISTING)
		fail(e, FAULT_DATA,
		     "listed the directory %s, of which only a part was shipped: add --file for "
		     "each file or pattern that it needs",
		     SHOW(name.text));
	else if (miss->kind == MISS_UNSHIPPED)
		fail(e, FAULT_DATA, "looked for %s, which was not shipped: add --file %s%s",
		     SHOW(name.text), SHOW(buffer_string(&word)),
		     access(PATH("%s/.", miss->text), F_OK) == 0
		         ? ", or --private-directory to go without it"
		         : "");
	else
		fail(e, FAULT_DATA,
		     "looked for %s, which is not on that machine: put it there, or add --file %s "
		     "and give the command its path as an argument",
		     SHOW(miss->text), SHOW(buffer_string(&word)));
	buffer_free(&word);
	return fail_at(e, "%s on %s", task_name(miss->id).text, SHOW(worker_name(w)));
}
