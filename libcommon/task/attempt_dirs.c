/*
 * To make and remove a directory costs as much as a small task's work. So an attempt's TMPDIR and
 * MR_OUTPUT_DIR pass to the next attempt if nothing has touched them. They are renamed for it, so
 * that a path that one attempt has given away never leads to the files of another.
 */
#include "task/attempt_dirs.h"

#include <errno.h>
#include <unistd.h>

#include "os/move_tree.h"
#include "os/tree.h"
#include "ship/private_dir.h"
#include "task/tracing.h"

static int
make_directory(const char *path, mode_t mode, struct error *e)
{
	return mkdir(path, mode) == 0 ? 0
	                              : fail_errno(e, "%s: cannot make the directory", SHOW(path));
}

static void
spare_remove(struct spare_dir *d)
{
	if (d->path[0] != '\0')
		tree_remove(d->path);
	d->path[0] = '\0';
}

static uint64_t
spare_stamp(const struct spare_dir *d)
{
	struct stat st;

	return lstat(d->path, &st) == 0 ? change_stamp(&st, st.st_mode) : 0;
}

/* A run that crashed may have left a directory there. */
static int
spare_move(struct spare_dir *d, const char *path, mode_t mode, struct error *e)
{
	if (d->path[0] == '\0' || rename(d->path, path) < 0) {
		spare_remove(d);
		tree_remove(path);
		if (make_directory(path, mode, e) < 0)
			return -1;
	}
	snprintf(d->path, sizeof d->path, "%s", path);
	d->stamp = spare_stamp(d);
	return 0;
}

/* The stamp is not enough, since a change within the same tick of the clock leaves it as it was. */
static bool
spare_is_untouched(const struct spare_dir *d)
{
	DIR *listing = spare_stamp(d) == d->stamp ? opendir(d->path) : NULL;
	const bool is_empty = listing != NULL && next_entry(listing) == NULL && errno == 0;

	if (listing != NULL)
		closedir(listing);
	return is_empty;
}

static bool
runs_commands(const struct attempt *a)
{
	return job_runs_commands(a->job, a->assignment.id.phase);
}

/*
 * A --reuse directory is the user's, and has no name of ours but those of results. Files by key are
 * made beside the side files, and so must be among the results from the start.
 */
static bool
has_spare_side_files(const struct attempt *a)
{
	return runs_commands(a) && a->job->plan->output.reuse == NULL &&
	       !a->job->plan->output.by_key;
}

static bool
has_own_side_files(const struct attempt *a)
{
	return !has_spare_side_files(a) &&
	       (runs_commands(a) || a->job->plan->output.by_key || a->assignment.parts > 1);
}

static bool
holds_output(const struct assignment *a)
{
	return starts_with(a->output, a->results) && a->output[strlen(a->results)] == '/';
}

static bool
needs_results(const struct attempt *a)
{
	return holds_output(&a->assignment) || has_own_side_files(a) || a->assignment.skipping ||
	       a->job->plan->faults.skip_bad_files > 0 ||
	       is_traced(a->job->plan, a->assignment.id.phase);
}

struct path
attempt_side_files(const struct attempt *a)
{
	return format_path("%s%s", a->assignment.results,
	                   has_spare_side_files(a) ? ".files" : SIDE_FILES);
}

uint64_t
attempt_dirs_stamp(const struct attempt *a)
{
	return directory_stamp(a->assignment.results) +
	       (has_spare_side_files(a) ? directory_stamp(attempt_side_files(a).text) : 0);
}

int
attempt_dirs_open(struct attempt *a, struct error *e)
{
	const struct assignment *given = &a->assignment;

	if ((needs_results(a) && make_directory(given->results, 0700, e) < 0) ||
	    (given->directory != NULL && private_dir_make(a->job->plan, given->directory, e) < 0) ||
	    (runs_commands(a) &&
	     spare_move(&a->temporary, PATH("%s" TEMPORARY_ENDING, given->work), 0700, e) < 0))
		return -1;
	if (has_spare_side_files(a))
		return spare_move(&a->side_files, attempt_side_files(a).text, 0777, e);
	return has_own_side_files(a) ? make_directory(attempt_side_files(a).text, 0777, e) : 0;
}

/* Most attempts have no side files, and leave no directory behind. */
static int
settle_side_files(struct attempt *a, struct error *e)
{
	const struct assignment *given = &a->assignment;
	const struct path side_files = format_path("%s" SIDE_FILES, given->results);
	const char *written = has_spare_side_files(a) ? a->side_files.path : side_files.text;
	int result = 0;

	if (runs_commands(a) && access(written, F_OK) == 0)
		result = make_movable(written, e);
	if (result == 0 && has_spare_side_files(a)) {
		if (!needs_results(a))
			result = make_directory(given->results, 0700, e);
		if (result == 0 && rename(a->side_files.path, side_files.text) < 0 &&
		    errno != ENOENT)
			result = fail_errno(e, "%s", SHOW(a->side_files.path));
		spare_remove(&a->side_files);
	}
	/* Parts have been synced by the stage that wrote them. */
	if (result == 0 && rmdir(side_files.text) < 0 && errno != ENOENT && !given->unsynced &&
	    given->parts <= 1)
		result = tree_sync(side_files.text, e);
	return result;
}

int
attempt_dirs_close(struct attempt *a, struct error *e)
{
	const bool may_have_side_files =
	    has_spare_side_files(a) ? !spare_is_untouched(&a->side_files) : has_own_side_files(a);

	if (may_have_side_files && settle_side_files(a, e) < 0)
		return -1;
	if ((may_have_side_files || needs_results(a)) && !holds_output(&a->assignment))
		rmdir(a->assignment.results);
	if (runs_commands(a) && !spare_is_untouched(&a->temporary))
		spare_remove(&a->temporary);
	if (a->assignment.directory != NULL)
		tree_remove(a->assignment.directory);
	return 0;
}

void
attempt_dirs_remove(struct attempt *a, bool keeps)
{
	spare_remove(&a->side_files);
	if (keeps)
		return;
	spare_remove(&a->temporary);
	if (a->state == ATTEMPT_RUNNING && a->assignment.directory != NULL)
		tree_remove(a->assignment.directory);
}
