#include "task/file_observer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "ship/caller.h"
#include "ship/manifest.h"
#include "ship/mirror.h"
#include "ship/placeholders.h"
#include "trace/state.h"

static bool
is_scratch(const struct attempt *a, const char *path)
{
	const struct strings *scratch = &a->job->plan->resources.scratch;
	bool is = starts_with(path, a->assignment.results);

	for (size_t i = 0; i < scratch->count; i++)
		is |= path_below(path, scratch->items[i]) != NULL;
	return is;
}

static struct path
original_of(const struct plan *plan, const char *rest)
{
	const char *mirrored = path_below(rest, MIRROR_NAME);

	return mirrored != NULL ? mirror_original(mirrored)
	                        : format_path("%s%s", plan->caller.directory, rest);
}

/* Does that directory now have all the names that the caller's has? */
static bool
complete(struct file_observer *o, const char *path)
{
	const struct attempt *a = o->attempt;
	const char *rest = path_below(path, a->assignment.directory);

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

	if (is_cache_path(rest) || (*rest != '\0' && shipped_as(plan, rest + 1) != NOT_SHIPPED))
		return;
	if (!complete(o, path)) {
		if ((kind == ACCESS_LIST || !may_hold_modules(path, rest)) &&
		    !is_recent(&o->noted, ACCESS_LIST, path))
			note_miss(o->attempt, MISS_LISTING, original.text, count_names(path, NULL));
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
		note_miss(a, MISS_UNSHIPPED, original.text, 0);
}

static void
note_copy(const struct attempt *a, const char *path, const char *rest, enum access access)
{
	const bool is_outside =
	    *rest != '\0' && path_below(rest, MIRROR_NAME) == NULL && leads_outside(rest + 1);

	if (access == ACCESS_LOOK)
		note_miss(a, is_outside ? MISS_OUTSIDE : MISS_UNSHIPPED,
		          original_of(a->job->plan, rest).text, 0);
	else
		note_miss(a, MISS_WRITTEN, path, stamp_at(path));
}

/* Where the caller's files are at hand, only those count, and under the caller's names. */
static void
note_unshipped(struct file_observer *o, const char *path, const char *rest, enum access access,
               struct recorder *r)
{
	const enum miss_kind kind = access == ACCESS_LOOK ? MISS_UNSHIPPED : MISS_WRITTEN;
	struct path original;
	struct stat st;

	if (rest == NULL || is_cache_path(rest))
		return;
	if (stat(path, &st) == 0) {
		if (access != ACCESS_LOOK && is_shared_copy(&st) &&
		    !is_recent(&o->noted, kind, path))
			note_miss(o->attempt, MISS_WRITTEN, path, stamp_at(path));
		return;
	}
	original = format_path("%s%s", o->attempt->job->plan->caller.directory, rest);
	if (stat(original.text, &st) < 0) {
		/* Once the caller has it, the work must not be taken over without it. */
		if (access == ACCESS_LOOK)
			recorder_add(r, original.text, ACCESS_LOOK);
	} else if (access != ACCESS_WRITE && !is_recent(&o->noted, kind, original.text)) {
		note_miss(o->attempt,
		          kind == MISS_UNSHIPPED && leads_outside(rest + 1) ? MISS_OUTSIDE : kind,
		          original.text, 0);
	}
}

void
observe_file(const char *path, enum access access, struct recorder *r, void *observer)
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
		if (realpath(path, real) != NULL && path_below(real, directory) != NULL &&
		    is_placeholder(real))
			rest = path_below(path = real, directory);
		if (path_below(path, directory) != NULL)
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
	    is_cache_path(rest != NULL ? rest : path) || is_recent(&o->noted, access, path))
		return;
	if (rest != NULL)
		note_copy(o->attempt, path, rest, access);
	else if (access != ACCESS_LOOK)
		note_miss(o->attempt, MISS_WRITTEN, path, stamp_at(path));
	else
		note_miss(o->attempt, is_routine_path(path) ? MISS_ROUTINE : MISS_OUTSIDE, path, 0);
}
