#include "task/file_check.h"

#include <stdlib.h>
#include <unistd.h>

#include "os/mount.h"
#include "os/tree.h"
#include "ship/caller.h"
#include "ship/mirror.h"
#include "ship/placeholders.h"

bool
checks_files(const struct attempt *a)
{
	const struct plan *plan = a->job->plan;

	return has_command(plan, a->assignment.id.phase) &&
	       (lacks_callers_files(a) ||
	        (ships_files(plan) && plan->caller.directory != NULL && !a->job->is_rerun &&
	         has_caller_names(plan->resources.scratch.items[0])));
}

void
file_check_give_up(const struct attempt *a, const char *reason)
{
	note_miss(a, MISS_UNTRACED, reason, 0);
}

/* An empty directory is no loss, and neither is what a link has led out of ours. */
static int
refuse_leftover(const struct attempt *a, const char *path, struct error *e)
{
	char real[PATH_MAX];
	const char *rest = realpath(path, real) != NULL ? below_copies(a, real) : NULL;

	if (rest == NULL || *rest == '\0' || is_cache_path(rest) || rmdir(real) == 0)
		return 0;
	return fail(e, FAULT_UNRUNNABLE,
	            "a command wrote %s, which would be lost, since it works on copies "
	            "of the caller's files: write it in $MR_OUTPUT_DIR to keep it, or in $TMPDIR, "
	            "or add --private-directory to have it deleted",
	            SHOW(path_below(rest, MIRROR_NAME) != NULL
	                     ? mirror_original(path_below(rest, MIRROR_NAME)).text
	                     : rest + 1));
}

static int
check_written(struct tsv_line *line, void *attempt, struct error *e)
{
	const uint64_t kind = tsv_take_number(line, MISS_KINDS - 1);
	const char *path = tsv_take(line);
	const uint64_t stamp = tsv_take_number(line, UINT64_MAX);
	struct stat st;

	/* mkdir -p names directories that are there. */
	if (kind != MISS_WRITTEN || stamp_at(path) == stamp ||
	    (stamp != 0 && stat(path, &st) == 0 && S_ISDIR(st.st_mode)))
		return 0;
	if (!lacks_callers_files(attempt) && (stat(path, &st) < 0 || !is_shared_copy(&st)))
		return 0;
	return refuse_leftover(attempt, path, e);
}

/* The directory is listed too, since commands cannot always be traced. */
int
file_check_leftovers(const struct attempt *a, struct error *e)
{
	const struct path list = format_path("%s" MISSED_ENDING, a->assignment.work);
	const char *directory = a->assignment.directory,
	           *scratch = a->job->plan->resources.scratch.items[0];
	struct strings names = {0};
	struct stat st;
	int result = 0;

	if (directory != NULL && lacks_callers_files(a))
		count_names(directory, &names);
	for (size_t i = 0; result == 0 && i < names.count; i++) {
		const struct path path = format_path("%s/%s", directory, names.items[i]);

		placeholder_remove(directory, path.text + strlen(directory));
		if (lstat(PATH("%s" SHIPPED_NAME "/%s", scratch, names.items[i]), &st) < 0 &&
		    lstat(path.text, &st) == 0 && !S_ISLNK(st.st_mode))
			result = refuse_leftover(a, path.text, e);
	}
	strings_free(&names);
	return result < 0 || access(list.text, F_OK) < 0
	           ? result
	           : read_lines(list.text, check_written, (void *)a, e);
}

/* Has a command written it, on a disk that the caller may not see? */
static bool
stays_here(const struct attempt *a, const char *path, uint64_t stamp_before)
{
	struct stat st;

	return below_copies(a, path) == NULL && stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	       file_stamp(&st, 0) != stamp_before && mount_is_local(path) && !is_routine_path(path);
}

static int
add_made(struct tsv_line *line, void *made, struct error *e)
{
	(void)e;
	if (tsv_take_number(line, MISS_KINDS - 1) == MISS_WRITTEN)
		strings_add(made, tsv_take(line));
	return 0;
}

/* A command that makes a file, as after rm -f, has not missed the caller's of the same name. */
static bool
is_made(const struct strings *made, const char *path)
{
	for (size_t i = 0; i < made->count; i++)
		if (path_below(path, made->items[i]) != NULL)
			return true;
	return false;
}

void
file_check_report(const struct attempt *a, struct recent_lines *sent, message_reporter *report,
                  void *context)
{
	const struct path list = format_path("%s" MISSED_ENDING, a->assignment.work);
	struct buffer text = {0};
	struct strings made = {0};
	struct tsv_line line;

	if (!checks_files(a) || read_file(list.text, &text, IGNORED) < 0)
		return;
	if (!lacks_callers_files(a))
		(void)!read_lines(list.text, add_made, &made, IGNORED);
	unlink(list.text);
	for (char *at = buffer_string(&text); tsv_next_line(&at, text.data + text.size, &line);) {
		const uint64_t kind = tsv_take_number(&line, MISS_KINDS - 1);
		const char *path = tsv_take(&line);
		const uint64_t number = tsv_take_number(&line, UINT64_MAX);
		const bool counts = kind == MISS_WRITTEN
		                        ? stays_here(a, path, number)
		                        : kind != MISS_ROUTINE || a->state != ATTEMPT_DONE;

		if (counts && !is_made(&made, path) && !is_recent(sent, kind, path))
			report(context,
			       MESSAGE(from_worker, FROM_WORKER_MISSED,
			               .missed = {a->assignment.id, (enum miss_kind)kind, path,
			                          kind == MISS_WRITTEN ? parent_identity(path)
			                                               : number}));
	}
	strings_free(&made);
	buffer_free(&text);
}
