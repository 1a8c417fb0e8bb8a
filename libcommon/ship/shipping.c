#include "ship/shipping.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "codec/extract.h"
#include "os/mount.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "proto/protocol.h"
#include "ship/named_files.h"
#include "store/rclone.h"
#include "store/store.h"
#include "store/unfinished.h"

/* PATH or PATH#NAME. Both are allocated. */
struct shipment {
	char *path, *name;
};

/* A # that is part of a file's name starts no NAME. */
static struct shipment
shipment(const char *given)
{
	const char *mark = access(given, F_OK) == 0 ? NULL : strrchr(given, '#');
	char *path =
	    mark != NULL ? format_string("%.*s", (int)(mark - given), given) : copy_string(given);

	for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
		path[--size] = '\0';
	return (struct shipment){path, copy_string(mark != NULL ? mark + 1 : basename(path))};
}

static const char *
nth_shipped(const struct plan *plan, size_t n)
{
	return n < plan->commands.files.count
	           ? plan->commands.files.items[n]
	           : plan->commands.archives.items[n - plan->commands.files.count];
}

char *
shipped_original(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->commands.files.count + plan->commands.archives.count; i++) {
		const struct shipment s = shipment(nth_shipped(plan, i));
		const bool gives_it =
		    bytes_equal(bytes_of(s.name), (struct bytes){name, strcspn(name, "/")});

		free(s.name);
		if (gives_it)
			return s.path;
		free(s.path);
	}
	return NULL;
}

char *
shipped_path(const char *job_directory)
{
	return format_string("%s" SHIPPED_NAME, job_directory);
}

static int
check_object(const struct object *o, void *context, struct error *e)
{
	(void)context;
	return store_check_key(o, e) < 0 ? -1 : refuse_unfinished(o->name, e);
}

/* The allocated path of the file itself, or of a copy beside the shipped files if it is in a store.
 */
static char *
obtain(const char *path, const char *shipped, struct error *e)
{
	char *real, *spelling;

	if (!store_holds(path)) {
		if ((real = realpath(path, NULL)) == NULL)
			fail_errno(e, "%s: cannot ship it", SHOW(path));
		return real;
	}
	real = format_string("%s" TEMPORARY_ENDING, shipped);
	spelling = store_spelling(path);
	tree_remove(real);
	if (store_list(path, check_object, NULL, e) < 0 || refuse_unfinished_above(path, e) < 0 ||
	    RCLONE(e, "copyto", "--error-on-no-transfer", "--", spelling, real) < 0) {
		fail_at(e, "%s: cannot ship it", SHOW(path));
		free(real);
		real = NULL;
	}
	/* A store keeps no modes, and Hadoop lets any shipped file be run. */
	if (real != NULL)
		chmod(real, 0700);
	free(spelling);
	return real;
}

static int
ship_one(struct shipment s, bool is_archive, const char *shipped, size_t memory, struct error *e)
{
	char *real = obtain(s.path, shipped, e), *place = format_string("%s/%s", shipped, s.name);
	struct stat st;
	int result;

	if (real == NULL)
		result = -1;
	else if (strchr(s.name, '/') != NULL || starts_with("..", s.name))
		result = fail(e, FAULT_DATA,
		              "%s: it cannot be shipped as \"%s\": add #NAME, with no slash",
		              SHOW(s.path), SHOW(s.name));
	else if (lstat(place, &st) == 0)
		result = fail(e, FAULT_DATA, "two shipped files are named %s: add #NAME to one",
		              SHOW(s.name));
	else if (starts_with(shipped, real) && shipped[strlen(real)] == '/')
		result = fail(e, FAULT_DATA,
		              "%s: it holds the scratch directory, so it cannot be shipped",
		              SHOW(s.path));
	else if (is_archive)
		result = extract_archive(access(s.path, F_OK) == 0 ? s.path : real, place,
		                         (struct unpack_limits){memory, shipped}, e);
	else
		result = move_tree(real, place, MOVE_COPY | MOVE_UNSYNCED, e);
	free(place);
	free(real);
	return result;
}

struct linking {
	const char *shipped;
	int result;
	struct error *error;
};

/* A copy will not do: the command may write to it, and it may be a tree of any size. */
int
link_to_original(const char *original, const char *path, struct error *e)
{
	if (symlink(original, path) == 0 || errno == EEXIST)
		return 0;
	return fail_errno(
	    e,
	    "%s: a command names it, and the scratch directory cannot hold a symbolic link to it",
	    SHOW(original));
}

/* A link is to a path's first part, and a shipped file of that name comes first. */
static void
link_named(const char *word, void *linking)
{
	struct linking *l = linking;
	char *first, *target, *link;
	struct error ignored;

	word += strncmp(word, "./", 2) == 0 ? 2 : 0;
	first = format_string("%.*s", (int)strcspn(word, "/"), word);
	link = format_string("%s/%s", l->shipped, first);
	if (l->result == 0 && !starts_with("..", first) && access(word, F_OK) == 0 &&
	    access(link, F_OK) < 0 && (target = absolute_path(first, &ignored)) != NULL) {
		l->result = link_to_original(target, link, l->error);
		free(target);
	}
	free(link);
	free(first);
}

static void
link_command(const char *command, void *linking)
{
	visit_named_files(command, link_named, linking);
}

void
visit_commands(const struct plan *plan, const struct watch *watch,
               void (*visit)(const char *command, void *context), void *context)
{
	const char *const others[] = {plan->commands.combiner, plan->commands.reducer,
	                              watch->debug_script, watch->wrap};

	for (size_t i = 0; i < LENGTH(others); i++)
		if (others[i] != NULL)
			visit(others[i], context);
	for (size_t i = 0; i < plan->commands.mappers.count; i++)
		visit(plan->commands.mappers.items[i], context);
}

int
ship(const struct plan *plan, const struct watch *watch, const char *job_directory, size_t memory,
     struct error *e)
{
	char *shipped = shipped_path(job_directory);
	struct linking linking = {shipped, .error = e};
	int result;

	/* A resumed job has the last run's. */
	tree_remove(shipped);
	result = mkdir(shipped, 0700) < 0 ? fail_errno(e, "%s", SHOW(shipped)) : 0;
	for (size_t i = 0;
	     result == 0 && i < plan->commands.files.count + plan->commands.archives.count; i++) {
		const struct shipment s = shipment(nth_shipped(plan, i));
		size_t first = i < plan->commands.files.count ? 0 : plan->commands.files.count;

		while (strcmp(nth_shipped(plan, first), nth_shipped(plan, i)) != 0)
			first++;
		if (first == i)
			result = ship_one(s, i >= plan->commands.files.count, shipped, memory, e);
		free(s.path);
		free(s.name);
	}
	if (result == 0)
		visit_commands(plan, watch, link_command, &linking);
	free(shipped);
	return MIN(result, linking.result);
}

/* A program's name comes first in a command, or after one of these. */
#define COMMAND_STARTS "|&;(`\n"

static void
refuse_programs(const char *command, void *linking)
{
	struct linking *l = linking;

	for (const char *at = command; l->result == 0 && *at != '\0';
	     at += strcspn(at, COMMAND_STARTS)) {
		char *word, *path;
		struct stat st;

		at += strspn(at, COMMAND_STARTS " \t");
		word = format_string("%.*s", (int)strcspn(at, COMMAND_STARTS " \t<>)"), at);
		path = format_string("%s/%s", *word == '/' ? "" : l->shipped, word);
		if (strchr(word, '/') != NULL && stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
		    (st.st_mode & S_IXUSR) && mount_is_noexec(path))
			l->result = fail_as_noexec(word, l->error);
		free(path);
		free(word);
	}
}

int
fail_as_noexec(const char *program, struct error *e)
{
	return fail(e, FAULT_SYSTEM,
	            "%s: it cannot run from the scratch directory, which is mounted noexec: "
	            "choose another with -T or TMPDIR",
	            SHOW(program));
}

int
check_shipped_programs(const struct plan *plan, const struct watch *watch,
                       const char *job_directory, struct error *e)
{
	char *shipped = shipped_path(job_directory);
	struct linking linking = {shipped, .error = e};

	if (mount_is_noexec(shipped))
		visit_commands(plan, watch, refuse_programs, &linking);
	free(shipped);
	return linking.result;
}

int
link_shipped(const char *job_directory, const char *directory, struct error *e)
{
	char *shipped = shipped_path(job_directory);
	DIR *listing =
	    (tree_remove(directory), mkdir(directory, 0700)) == 0 ? opendir(shipped) : NULL;
	const struct dirent *entry;
	int result = listing != NULL
	                 ? 0
	                 : fail_errno(e, "%s: cannot link the shipped files", SHOW(directory));

	while (listing != NULL && result == 0 && (entry = next_entry(listing)) != NULL) {
		char *target = format_string("%s/%s", shipped, entry->d_name),
		     *link = format_string("%s/%s", directory, entry->d_name);

		result = link_or_copy(target, link, e);
		free(link);
		free(target);
	}
	if (listing != NULL)
		closedir(listing);
	free(shipped);
	return result;
}

static int
add_stamp(const char *path, const struct stat *st, void *sum, struct error *e)
{
	(void)e;
	*(uint64_t *)sum += change_stamp(st, hash_bytes(bytes_of(path), 0));
	return 0;
}

static int
add_object_stamp(const struct object *o, void *sum, struct error *e)
{
	(void)e;
	*(uint64_t *)sum += hash_bytes(bytes_of(o->name), hash_number(o->size, o->modified));
	return 0;
}

uint64_t
shipped_fingerprint(const struct plan *plan, uint64_t seed)
{
	for (size_t i = 0; i < plan->commands.files.count + plan->commands.archives.count; i++) {
		const struct shipment s = shipment(nth_shipped(plan, i));
		char *real = realpath(s.path, NULL);
		struct error ignored;
		uint64_t sum = 0;

		if (real != NULL ? tree_walk(real, add_stamp, &sum, &ignored) == 0
		                 : store_holds(s.path) &&
		                       store_list(s.path, add_object_stamp, &sum, &ignored) == 0)
			seed = hash_number(sum, seed);
		free(real);
		free(s.path);
		free(s.name);
	}
	return seed;
}
