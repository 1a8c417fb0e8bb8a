#include "ship/shipping.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "codec/extract.h"
#include "os/mount.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "proto/protocol.h"
#include "ship/manifest.h"
#include "ship/modules.h"
#include "ship/named_files.h"
#include "store/rclone.h"
#include "store/store.h"
#include "store/unfinished.h"

/* PATH or PATH#NAME. */
struct shipment {
	struct path path, name;
	bool is_archive, is_repeated;
};

/* The nth of the files and then the archives. False if there are no more. */
static bool
nth_shipment(const struct plan *plan, size_t n, struct shipment *s)
{
	const struct strings *list = &plan->commands.files;
	const char *given, *mark;

	if ((s->is_archive = n >= list->count)) {
		n -= list->count;
		list = &plan->commands.archives;
	}
	if (n >= list->count)
		return false;
	given = list->items[n];
	s->is_repeated = strings_has(&(struct strings){list->items, n}, given);
	/* A # that is part of a file's name starts no NAME. */
	mark = access(given, F_OK) == 0 ? NULL : strrchr(given, '#');
	s->path = format_path("%.*s", mark != NULL ? (int)(mark - given) : PATH_MAX, given);
	for (size_t size = strlen(s->path.text); size > 1 && s->path.text[size - 1] == '/';)
		s->path.text[--size] = '\0';
	s->name = format_path("%s", mark != NULL ? mark + 1 : basename(s->path.text));
	return true;
}

static void
expand_patterns(struct strings *list)
{
	struct strings expanded = {0};

	for (size_t i = 0; i < list->count; i++) {
		const char *given = list->items[i];
		glob_t found = {0};

		if (access(given, F_OK) < 0 && glob(given, 0, NULL, &found) == 0)
			strings_add_each(&expanded, (const char *const *)found.gl_pathv);
		else
			strings_add(&expanded, given);
		globfree(&found);
	}
	strings_free(list);
	*list = expanded;
}

void
expand_shipped_patterns(struct plan *plan)
{
	expand_patterns(&plan->commands.files);
	expand_patterns(&plan->commands.archives);
}

struct strings
shipped_places(const struct plan *plan)
{
	struct strings places = {0};
	struct shipment s;

	for (size_t i = 0; nth_shipment(plan, i, &s) && !s.is_archive; i++)
		if (strcmp(basename(s.path.text), s.name.text) == 0 &&
		    access(s.path.text, F_OK) == 0)
			STRINGS_ADD(&places, s.name.text, s.path.text);
	return places;
}

const char *
path_inside(const char *path)
{
	if (leads_outside(path))
		return NULL;
	while (starts_with(path, "./") || *path == '/')
		path++;
	return path;
}

/* A link may lead to the user's own files. */
int
make_parents(const char *root, char *path, struct error *e)
{
	struct stat st;

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		mkdir(path, 0700);
		if (lstat(path, &st) < 0 || !S_ISDIR(st.st_mode))
			return fail(e, FAULT_SYSTEM, "%s: cannot make the directory", SHOW(path));
		*slash = '/';
	}
	return 0;
}

/* The link is relative, so that it can be shipped too. */
void
link_place(const char *shipped, const char *name, const char *place)
{
	struct path path = format_path("%s/%s", shipped, place);
	struct buffer target = {0};

	for (const char *slash = place; (slash = strchr(slash + 1, '/')) != NULL;)
		if (slash[-1] != '/' && !starts_with(slash, "/./"))
			buffer_add(&target, bytes_of("../"));
	buffer_add(&target, bytes_of(name));
	if (make_parents(shipped, path.text, IGNORED) == 0)
		(void)!symlink(buffer_string(&target), path.text);
	buffer_free(&target);
}

static bool
find_shipment(const struct plan *plan, const char *name, struct shipment *s)
{
	for (size_t i = 0; nth_shipment(plan, i, s); i++)
		if (bytes_equal(bytes_of(s->name.text), (struct bytes){name, strcspn(name, "/")}))
			return true;
	return false;
}

char *
shipped_original(const struct plan *plan, const char *name)
{
	struct shipment s;

	return find_shipment(plan, name, &s) ? copy_string(s.path.text) : NULL;
}

enum shipped_as
shipped_as(const struct plan *plan, const char *name)
{
	struct shipment s;

	return !find_shipment(plan, name, &s) ? NOT_SHIPPED : s.is_archive ? AS_ARCHIVE : AS_FILE;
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

/* The allocated path of the file or, if it is in a store, of a copy beside the shipped files. */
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
ship_one(const struct shipment *s, const char *shipped, size_t memory, struct error *e)
{
	const char *path = s->path.text, *name = s->name.text;
	const struct path place = format_path("%s/%s", shipped, name);
	char *real = obtain(path, shipped, e);
	struct stat st;
	int result;

	if (real == NULL)
		return -1;
	if (strcmp(path, ".") == 0 && strcmp(name, ".") == 0 && !s->is_archive)
		result =
		    fail(e, FAULT_DATA, "to ship all that is in this directory, write --file '*'");
	else if (strchr(name, '/') != NULL || starts_with("..", name))
		result = fail(e, FAULT_DATA,
		              "%s: it cannot be shipped as \"%s\": add #NAME, with no slash",
		              SHOW(path), SHOW(name));
	else if (lstat(place.text, &st) == 0)
		result = fail(e, FAULT_DATA, "two shipped files are named %s: add #NAME to one",
		              SHOW(name));
	else if (starts_with(shipped, real) && shipped[strlen(real)] == '/')
		result =
		    fail(e, FAULT_DATA,
		         "%s: it holds the scratch directory, so it cannot be shipped", SHOW(path));
	else if (s->is_archive)
		result = extract_archive(access(path, F_OK) == 0 ? path : real, place.text,
		                         (struct unpack_limits){memory, shipped}, e);
	else
		result = move_tree(real, place.text, MOVE_COPY | MOVE_UNSYNCED | MOVE_TIMES, e);
	free(real);
	return result;
}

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
static int
link_named(const char *word, const char *shipped, struct error *e)
{
	const char *start = word + (starts_with(word, "./") ? 2 : 0);
	const struct path first = format_path("%.*s", (int)strcspn(start, "/"), start);
	const struct path link = format_path("%s/%s", shipped, first.text);
	char *target;
	int result;

	if (starts_with("..", first.text) || access(start, F_OK) < 0 ||
	    access(link.text, F_OK) == 0 || (target = absolute_path(first.text, IGNORED)) == NULL)
		return 0;
	result = link_to_original(target, link.text, e);
	free(target);
	return result;
}

struct strings
list_commands(const struct plan *plan, const struct watch *watch)
{
	const char *const others[] = {plan->commands.combiner, plan->commands.reducer,
	                              plan->commands.rules.setup, watch->debug_script, watch->wrap};
	struct strings commands = {0};

	for (size_t i = 0; i < LENGTH(others); i++)
		if (others[i] != NULL)
			strings_add(&commands, others[i]);
	strings_add_all(&commands, &plan->commands.mappers);
	return commands;
}

int
ship(const struct plan *plan, const struct watch *watch, const char *job_directory, size_t memory,
     struct error *e)
{
	const struct path shipped = format_path("%s" SHIPPED_NAME, job_directory);
	struct strings commands, places, words = {0};
	struct shipment s;
	int result = 0;

	/* A resumed job has the last run's. */
	tree_remove(shipped.text);
	if (mkdir(shipped.text, 0700) < 0)
		return fail_errno(e, "%s", SHOW(shipped.text));
	for (size_t i = 0; nth_shipment(plan, i, &s); i++)
		if (!s.is_repeated && ship_one(&s, shipped.text, memory, e) < 0)
			return -1;
	commands = list_commands(plan, watch);
	for (size_t i = 0; i < commands.count; i++)
		add_named_files(commands.items[i], &words);
	for (size_t i = 0; result == 0 && i < words.count; i++)
		result = link_named(words.items[i], shipped.text, e);
	places = shipped_places(plan);
	for (size_t i = 0; i < places.count; i += 2)
		if (path_inside(places.items[i + 1]) != NULL)
			link_place(shipped.text, places.items[i], path_inside(places.items[i + 1]));
	if (result == 0 && !plan->commands.has_private_directory)
		link_imported_modules(&commands, shipped.text);
	strings_free(&places);
	strings_free(&commands);
	strings_free(&words);
	return result;
}

/* A program's name comes first in a command, or after one of these. */
#define COMMAND_STARTS "|&;(`\n"

static int
refuse_programs(const char *command, const char *shipped, struct error *e)
{
	for (const char *at = command; *at != '\0'; at += strcspn(at, COMMAND_STARTS)) {
		struct path word, path;
		struct stat st;

		at += strspn(at, COMMAND_STARTS " \t");
		word = format_path("%.*s", (int)strcspn(at, COMMAND_STARTS " \t<>)"), at);
		path = format_path("%s/%s", *at == '/' ? "" : shipped, word.text);
		if (strchr(word.text, '/') != NULL && stat(path.text, &st) == 0 &&
		    S_ISREG(st.st_mode) && (st.st_mode & S_IXUSR) && mount_is_noexec(path.text))
			return fail_as_noexec(word.text, e);
	}
	return 0;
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
	const struct path shipped = format_path("%s" SHIPPED_NAME, job_directory);
	struct strings commands = {0};
	int result = 0;

	if (mount_is_noexec(shipped.text))
		commands = list_commands(plan, watch);
	for (size_t i = 0; result == 0 && i < commands.count; i++)
		result = refuse_programs(commands.items[i], shipped.text, e);
	strings_free(&commands);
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
	struct shipment s;

	for (size_t i = 0; nth_shipment(plan, i, &s); i++) {
		char real[PATH_MAX];
		uint64_t sum = 0;

		if (realpath(s.path.text, real) != NULL
		        ? tree_walk(real, add_stamp, &sum, IGNORED) == 0
		        : store_holds(s.path.text) &&
		              store_list(s.path.text, add_object_stamp, &sum, IGNORED) == 0)
			seed = hash_number(sum, seed);
	}
	return seed;
}
