#include "task/file_check.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "os/mount.h"
#include "os/tree.h"
#include "ship/caller.h"
#include "ship/manifest.h"
#include "ship/mirror.h"
#include "ship/placeholders.h"
#include "trace/state.h"

/* Lines of a kind, a path and a number. One that is written has our path, and the stamp before. */
#define MISSED_ENDING ".missed"

static bool
lacks_callers_files(const struct attempt *a)
{
	return a->job->plan->commands.checks_files;
}

bool
checks_files(const struct attempt *a)
{
	const struct plan *plan = a->job->plan;

	return has_command(plan, a->assignment.id.phase) &&
	       (lacks_callers_files(a) ||
	        (ships_files(plan) && plan->caller.directory != NULL && !a->job->is_rerun &&
	         has_caller_names(plan->resources.scratch.items[0])));
}

static bool
is_recent(struct recent_lines *recent, uint64_t kind, const char *text)
{
	const uint64_t hash = hash_bytes(bytes_of(text), kind);
	uint64_t *slot = &recent->hashes[hash % LENGTH(recent->hashes)];
	const bool was = *slot == hash;

	*slot = hash;
	return was;
}

/* If the disk takes no line, it takes no output either. */
static void
note(const struct attempt *a, uint64_t kind, const char *text, uint64_t number)
{
	const struct path list = format_path("%s" MISSED_ENDING, a->assignment.work);
	int fd = open_file(list.text, O_WRONLY | O_CREAT | O_APPEND, IGNORED);
	struct buffer line = {0};

	tsv_add(&line, "usu", kind, text, number);
	if (fd < 0 || write_fully(fd, list.text, buffer_bytes(&line), IGNORED) < 0)
		_exit(EXIT_FAILURE);
	close_fd(&fd);
	buffer_free(&line);
}

/* What follows a directory's name in a path, or NULL if the path is not within it. */
static const char *
below(const char *path, const char *directory)
{
	const char *rest =
	    directory != NULL && starts_with(path, directory) ? path + strlen(directory) : "-";

	return *rest == '/' || *rest == '\0' ? rest : NULL;
}

/* The same for the directories that stand for the caller's. */
static const char *
below_copies(const struct attempt *a, const char *path)
{
	const char *rest = below(path, a->assignment.directory);

	return rest != NULL
	           ? rest
	           : below(path, PATH("%s" SHIPPED_NAME, a->job->plan->resources.scratch.items[0]));
}

static bool
is_scratch(const struct attempt *a, const char *path)
{
	const struct strings *scratch = &a->job->plan->resources.scratch;
	bool is = starts_with(path, a->assignment.results);

	for (size_t i = 0; i < scratch->count; i++)
		is |= below(path, scratch->items[i]) != NULL;
	return is;
}

static bool
is_cache(const char *path)
{
	return fnmatch("@(*/__pycache__|*/.cache|/var/@(cache|run)|/tmp/hsperfdata_*)?(/*)", path,
	               FNM_EXTMATCH) == 0;
}

/* Programs try their user's settings, and each directory of a search path, whatever their work. */
static bool
is_routine(const char *path)
{
	const char *in_home = below(path, getenv("HOME"));

	if (in_home != NULL && starts_with(in_home, "/.") && strstr(in_home, "/bin/") == NULL)
		return true;
	for (char **variable = environ; *variable != NULL; variable++) {
		const size_t size = strlen(path);

		if (fnmatch("@(*PATH|PERL5LIB|R_LIBS*|OLDPWD|HOME)=*", *variable, FNM_EXTMATCH) !=
		    0)
			continue;
		for (const char *at = *variable; (at = strpbrk(at, "=:")) != NULL;)
			if (strncmp(++at, path, size) == 0 &&
			    strchr(":", at[size + (at[size] == '/')]))
				return true;
	}
	return false;
}

static uint64_t
stamp_of(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 ? file_stamp(&st, 0) : 0;
}

static struct path
original_of(const struct plan *plan, const char *rest)
{
	const char *mirrored = below(rest, MIRROR_NAME);

	return mirrored != NULL ? mirror_original(mirrored)
	                        : format_path("%s%s", plan->caller.directory, rest);
}

/* Does that directory now have all the names that the caller's has? */
static bool
complete(struct file_observer *o, const char *path)
{
	const struct attempt *a = o->attempt;
	const char *rest = below(path, a->assignment.directory);

	if (strings_has(&o->completed, path))
		return true;
	if (rest == NULL || !placeholders_add(a->job->plan->resources.scratch.items[0],
	                                      a->assignment.directory, rest))
		return false;
	strings_add(&o->completed, path);
	return true;
}

static bool
may_hold_modules(const char *path, const char *rest)
{
	const struct listing l = listing_read(path, &(struct strings){0}, false);

	free(l.names);
	return l.has_python || rest[strspn(rest, "/")] == '\0';
}

/* What the command finds depends on the caller's names. If it lacks some, the master counts them.
 */
static void
note_listing(struct file_observer *o, const char *path, const char *rest, enum access kind,
             struct recorder *r)
{
	const struct plan *plan = o->attempt->job->plan;
	const struct path original = original_of(plan, rest);

	if (is_cache(rest) || (*rest != '\0' && shipped_as(plan, rest + 1) != NOT_SHIPPED))
		return;
	if (!complete(o, path)) {
		if ((kind == ACCESS_LIST || !may_hold_modules(path, rest)) &&
		    !is_recent(&o->noted, ACCESS_LIST, path))
			note(o->attempt, MISS_LISTING, original.text, count_names(path, NULL));
	} else if (caller_is_here(plan)) {
		recorder_add_listing(r, original.text, (struct lister){0});
	} else {
		recorder_give_up(r, "a command listed a directory that this machine lacks");
	}
}

/* The caller has a file where we have put a link to it. */
static void
note_link(const struct attempt *a, const char *path, const char *rest)
{
	const struct plan *plan = a->job->plan;
	const struct path original = original_of(plan, rest);
	char real[PATH_MAX];
	struct stat st;

	if (lstat(path, &st) == 0 && S_ISLNK(st.st_mode) &&
	    shipped_as(plan, rest + 1) == NOT_SHIPPED && realpath(path, real) != NULL &&
	    below_copies(a, real) == NULL && lstat(original.text, &st) == 0 && !S_ISLNK(st.st_mode))
		note(a, MISS_UNSHIPPED, original.text, 0);
}

static void
note_copy(const struct attempt *a, const char *path, const char *rest, enum access access)
{
	const bool is_outside =
	    *rest != '\0' && below(rest, MIRROR_NAME) == NULL && leads_outside(rest + 1);

	if (access == ACCESS_LOOK)
		note(a, is_outside ? MISS_OUTSIDE : MISS_UNSHIPPED,
		     original_of(a->job->plan, rest).text, 0);
	else
		note(a, MISS_WRITTEN, path, stamp_of(path));
}

/* Other attempts have links to it too. */
static bool
is_shared_copy(const struct stat *st)
{
	return S_ISREG(st->st_mode) && st->st_nlink > 1;
}

/* Where the caller's files are at hand, only those count, and under the caller's names. */
static void
note_unshipped(struct file_observer *o, const char *path, const char *rest, enum access access,
               struct recorder *r)
{
	const enum miss_kind kind = access == ACCESS_LOOK ? MISS_UNSHIPPED : MISS_WRITTEN;
	struct path original;
	struct stat st;

	if (rest == NULL || is_cache(rest))
		return;
	if (stat(path, &st) == 0) {
		if (access != ACCESS_LOOK && is_shared_copy(&st) &&
		    !is_recent(&o->noted, kind, path))
			note(o->attempt, MISS_WRITTEN, path, stamp_of(path));
		return;
	}
	original = format_path("%s%s", o->attempt->job->plan->caller.directory, rest);
	if (stat(original.text, &st) < 0) {
		/* Once the caller has it, the work must not be taken over without it. */
		if (access == ACCESS_LOOK)
			recorder_add(r, original.text, ACCESS_LOOK);
	} else if (access != ACCESS_WRITE && !is_recent(&o->noted, kind, original.text)) {
		note(o->attempt,
		     kind == MISS_UNSHIPPED && leads_outside(rest + 1) ? MISS_OUTSIDE : kind,
		     original.text, 0);
	}
}

void
file_check_observe(const char *path, enum access access, struct recorder *r, void *observer)
{
	struct file_observer *o = observer;
	const char *directory = o->attempt->assignment.directory,
	           *rest = below_copies(o->attempt, path);
	char real[PATH_MAX];
	struct stat st;

	if (rest != NULL && access == ACCESS_LINK)
		note_link(o->attempt, path, rest);
	else if (rest != NULL && access >= ACCESS_LIST)
		note_listing(o, path, rest, access, r);
	if (access >= ACCESS_LIST)
		return;
	if (o->completed.count > 0) {
		/* One that is reached through a link must not be read as an empty file either. */
		if (realpath(path, real) != NULL && below(real, directory) != NULL &&
		    is_placeholder(real))
			rest = below(path = real, directory);
		if (below(path, directory) != NULL)
			placeholder_remove(directory, rest);
	}
	access = access == ACCESS_READ ? ACCESS_LOOK : access;
	if (!lacks_callers_files(o->attempt)) {
		note_unshipped(o, path, rest, access, r);
		return;
	}
	if (rest == NULL && (is_system_file(path) || is_scratch(o->attempt, path) ||
	                     starts_with(basename(path), "mr-")))
		return;
	if ((access == ACCESS_LOOK && (stat(path, &st) == 0 || errno == EACCES)) ||
	    is_cache(rest != NULL ? rest : path) || is_recent(&o->noted, access, path))
		return;
	if (rest != NULL)
		note_copy(o->attempt, path, rest, access);
	else if (access != ACCESS_LOOK)
		note(o->attempt, MISS_WRITTEN, path, stamp_of(path));
	else
		note(o->attempt, is_routine(path) ? MISS_ROUTINE : MISS_OUTSIDE, path, 0);
}

void
file_check_give_up(const struct attempt *a, const char *reason)
{
	note(a, MISS_UNTRACED, reason, 0);
}

/* An empty directory is no loss, and neither is what a link has led out of ours. */
static int
refuse_leftover(const struct attempt *a, const char *path, struct error *e)
{
	char real[PATH_MAX];
	const char *rest = realpath(path, real) != NULL ? below_copies(a, real) : NULL;

	if (rest == NULL || *rest == '\0' || is_cache(rest) || rmdir(real) == 0)
		return 0;
	return fail(e, FAULT_UNRUNNABLE,
	            "a command wrote %s, which would be lost, since it works on copies "
	            "of the caller's files: write it in $MR_OUTPUT_DIR to keep it, or in $TMPDIR, "
	            "or add --private-directory to have it deleted",
	            SHOW(below(rest, MIRROR_NAME) != NULL
	                     ? mirror_original(below(rest, MIRROR_NAME)).text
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
	if (kind != MISS_WRITTEN || stamp_of(path) == stamp ||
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
	       file_stamp(&st, 0) != stamp_before && mount_is_local(path) && !is_routine(path);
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
		if (below(path, made->items[i]) != NULL)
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
