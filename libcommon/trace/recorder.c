#include "trace/recorder.h"

#include <fnmatch.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "trace/dependencies.h"
#include "trace/state.h"

/*
 * The stamp and the listing are taken before the first access, so that any later change shows. But
 * a file that the command created is stamped at the end, since the next run will find it so.
 */
struct path_use {
	char *path;
	uint64_t stamp, digest, modified;
	bool looked, read, written, created, replaced, listed;
	bool is_stamped_at_end, is_directory;
	bool lists_modules; /* so far, only Python has listed it, to find modules */
	struct listing listing;
	struct buffer written_names; /* as words */
};

struct recorder {
	struct recorder_settings settings;
	void *uses; /* a tree, by path */
	uint64_t memory;
	char *unknown;
};

struct recorder *
recorder_new(const struct recorder_settings *settings)
{
	struct recorder *r = allocate(1, sizeof *r);

	r->settings = *settings;
	if (settings->memory == 0)
		recorder_give_up(r, "they were not wanted");
	return r;
}

void
recorder_give_up(struct recorder *r, const char *reason)
{
	if (r->unknown == NULL)
		r->unknown = copy_string(reason);
}

static void
give_up_on(struct recorder *r, const char *path, const char *reason)
{
	if (r->unknown == NULL)
		r->unknown = format_string("%s %s", SHOW(path), reason);
}

static void
spend(struct recorder *r, size_t memory)
{
	if ((r->memory += memory) > r->settings.memory)
		recorder_give_up(r, "a command used more files than --memory has room to list");
}

static int
by_path(const void *a, const void *b)
{
	return strcmp(((const struct path_use *)a)->path, ((const struct path_use *)b)->path);
}

static struct path_use *
find_use(const struct recorder *r, char *path)
{
	struct path_use **found = tfind(&(struct path_use){path}, &r->uses, by_path);

	return found != NULL ? *found : NULL;
}

static struct path_use *
add_use(struct recorder *r, char *path)
{
	struct path_use *use = find_use(r, path);

	if (use == NULL) {
		use = allocate(1, sizeof *use);
		use->path = copy_string(path);
		require_memory(tsearch(use, &r->uses, by_path));
		spend(r, 2 * sizeof *use + strlen(path));
	}
	return use;
}

static bool
is_within(const char *path, const char *directory)
{
	const size_t size = strlen(directory);

	return strncmp(path, directory, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

static bool
is_kernel_state(const char *path)
{
	return is_within(path, "/proc") || is_within(path, "/sys");
}

/* What shells and runtimes open unasked, to learn about themselves and the size of the machine. */
static bool
is_incidental(const char *path)
{
	static const char pattern[] =
	    "@(/dev/@(null|zero|full|random|urandom|tty|pts/*|fd|stdin|stdout|stderr)|"
	    "/proc/@(self|thread-self|+([0-9]))?(/!(@(root|cwd)/*))|"
	    "/proc/@(cpuinfo|meminfo|stat|cgroups|filesystems|mounts|sys/@(crypto|fs|kernel|vm)/*)|"
	    "/sys/@(devices/system|fs/cgroup|fs/selinux|kernel/mm)?(/*))";

	return (is_kernel_state(path) || is_within(path, "/dev")) &&
	       fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

/* Drop empty parts and "." in place. ".." stays, since it may follow a link. */
static void
simplify(char *path)
{
	char *to = path;

	for (const char *from = path; *(from += strspn(from, "/")) != '\0';) {
		const size_t size = strcspn(from, "/");

		if (size > 1 || *from != '.') {
			*to++ = '/';
			to = (char *)memmove(to, from, size) + size;
		}
		from += size;
	}
	to[to == path] = '\0';
}

static bool
is_own(const struct recorder *r, char *path)
{
	const struct path_use *use = find_use(r, path);

	for (size_t i = 0; i < r->settings.own->count; i++)
		if (strcmp(path, r->settings.own->items[i]) == 0)
			return true;
	return use != NULL && use->replaced;
}

/* Resolve the link or ".." that ends path, and append the rest. Returns NULL if it is neither. */
static char *
step_out(char *path, char *end)
{
	char target[PATH_MAX] = "", *name = strrchr(path, '/') + 1;
	const char *rest = end != NULL ? end + 1 : "";

	if (strcmp(name, "..") == 0) {
		name[-1] = '\0';
		*strrchr(path, '/') = '\0';
		return format_string("%s/%s", path, rest);
	}
	if (readlink(path, target, sizeof target - 1) < 0)
		return NULL;
	return format_string("%.*s%s/%s", *target == '/' ? 0 : (int)(name - path), path, target,
	                     rest);
}

/*
 * Returns the allocated path to record, or NULL. Files that the job or the command made are not
 * recorded, but they may be links to files that are.
 */
static char *
path_that_counts(const struct recorder *r, const char *given)
{
	enum { LINKS_MOST = 40 };
	char *path = copy_string(given);
	bool own = false;

	for (unsigned links = 0; links < LINKS_MOST; links++) {
		char *next = NULL, *end = path;

		simplify(path);
		own = false;
		do {
			if ((end = strchr(end + 1, '/')) != NULL)
				*end = '\0';
			if ((own = own || is_own(r, path)))
				next = step_out(path, end);
			if (end != NULL)
				*end = '/';
		} while (next == NULL && end != NULL);
		if (next == NULL)
			break;
		free(path);
		path = next;
	}
	if (own || is_incidental(path) || strstr(path, "/__pycache__") != NULL) {
		free(path);
		return NULL;
	}
	return path;
}

static struct path_use *
find_parent(const struct recorder *r, const char *path, const char *slash)
{
	char *parent = format_string("%.*s", (int)MAX(slash - path, 1), path);
	struct path_use *use = find_use(r, parent);

	free(parent);
	return use;
}

static bool
is_created(const struct recorder *r, const struct path_use *use)
{
	bool is = use->created;

	for (const char *slash = use->path; !is && (slash = strchr(slash + 1, '/')) != NULL;) {
		const struct path_use *above = find_parent(r, use->path, slash);

		is = above != NULL && above->created;
	}
	return is;
}

static void
take_stamp(const struct recorder *r, struct path_use *use)
{
	struct stat st;

	use->stamp = path_stamp(use->path, &st);
	use->is_directory = S_ISDIR(st.st_mode);
	use->modified = modified_at(&st);
	if (r->settings.is_portable || stamp_settles_in(&st) > 0)
		use->digest = path_digest(use->path);
}

static void
note_state(struct recorder *r, struct path_use *use, bool reads)
{
	struct stat st = {0};

	use->is_stamped_at_end |= !use->read && is_created(r, use);
	if (!use->looked)
		take_stamp(r, use);
	if (path_stamp(use->path, &st) != use->stamp && !use->written && !use->is_stamped_at_end)
		give_up_on(r, use->path, "changed while a command was using it");
	if (reads && S_ISFIFO(st.st_mode) && !use->is_stamped_at_end)
		give_up_on(r, use->path, "is a pipe that a command reads");
	if (reads && (S_ISBLK(st.st_mode) || S_ISCHR(st.st_mode) ||
	              (S_ISREG(st.st_mode) && is_kernel_state(use->path))))
		give_up_on(r, use->path, "can change with no sign, and a command reads it");
	use->looked = true;
	use->read |= reads;
}

void
recorder_add(struct recorder *r, const char *given, enum access access)
{
	char *path = r->unknown == NULL ? path_that_counts(r, given) : NULL;
	struct path_use *use;
	struct stat st;

	if (r->settings.observe != NULL)
		r->settings.observe(given, access, r, r->settings.context);
	if (path == NULL)
		return;
	use = add_use(r, path);
	if (access == ACCESS_LOOK || access == ACCESS_READ) {
		char *real;

		note_state(r, use, access == ACCESS_READ);
		/* It may be a link, which has gone by the end. */
		real = use->is_stamped_at_end ? realpath(path, NULL) : NULL;
		if (real != NULL && strcmp(real, path) != 0)
			recorder_add(r, real, access);
		free(real);
	} else {
		const bool exists = lstat(path, &st) == 0;

		/* A command that has looked for a file may write it only because it was missing. */
		use->written = true;
		use->created |=
		    access == ACCESS_CREATE ? !exists : access == ACCESS_REPLACE && use->looked;
		use->replaced =
		    access == ACCESS_REPLACE && !use->looked && (!exists || !S_ISDIR(st.st_mode));
	}
	free(path);
}

void
recorder_add_link(struct recorder *r, const char *given)
{
	if (r->settings.observe != NULL)
		r->settings.observe(given, ACCESS_LINK, r, r->settings.context);
}

/* Python's importer looks at a directory twice and lists it, and once more whenever it changes. */
static bool
is_import(struct lister lister, const struct path_use *use, uint64_t modified)
{
	return lister.is_python && (use->listing.has_python || lister.is_working_directory) &&
	       (lister.looks > 1 || (lister.looks == 1 && modified != use->listing.modified));
}

void
recorder_add_listing(struct recorder *r, const char *given, struct lister lister)
{
	char *path = r->unknown == NULL ? path_that_counts(r, given) : NULL;
	struct path_use *use = path != NULL ? add_use(r, path) : NULL;
	struct stat st;

	if (r->settings.observe != NULL && !(lister.is_python && lister.looks > 1))
		r->settings.observe(
		    given, lister.is_python && lister.looks > 0 ? ACCESS_PYTHON_LIST : ACCESS_LIST,
		    r, r->settings.context);
	if (use != NULL && stat(path, &st) == 0) {
		if (!use->listed) {
			use->listing = listing_read(path, r->settings.unlisted, lister.is_python);
			use->listing.modified = modified_at(&st);
			use->lists_modules = use->listed = true;
			spend(r, 2 * use->listing.count * sizeof *use->listing.names);
		}
		use->lists_modules &= is_import(lister, use, modified_at(&st));
		use->listing.modified = modified_at(&st);
	}
	free(path);
}

/*
 * A name that a command only writes does not count in a listing. And Python lists the directory of
 * its script to find modules: jobs' outputs beside the script do not count, unless it uses one.
 */
static void
note_in_listings(const struct recorder *recorder, const struct path_use *use)
{
	for (char *slash = use->path; slash != NULL; slash = strchr(slash + 1, '/')) {
		const char *name = slash + 1;
		const size_t size = strcspn(name, "/");
		struct path_use *directory = find_parent(recorder, use->path, slash);
		const bool is_written = use->written && name[size] == '\0';

		if (directory != NULL && directory->listed && is_written)
			dependencies_add_name(name, &directory->written_names);
		for (size_t i = 0; directory != NULL && i < directory->listing.count; i++) {
			struct listed_name *listed = &directory->listing.names[i];

			if (listed->hash != name_hash(name, size))
				continue;
			directory->lists_modules &= !listed->is_output;
			listed->hash = is_written ? 0 : listed->hash;
		}
	}
}

/* twalk passes on no context, and twalk_r needs glibc 2.30. */
static _Thread_local struct use_list {
	struct path_use **uses;
	size_t count;
} walked;

static void
list_use(const void *node, VISIT visit, int depth)
{
	(void)depth;
	if (visit != postorder && visit != leaf)
		return;
	walked.uses = grow_array(walked.uses, walked.count, sizeof(struct path_use *));
	walked.uses[walked.count++] = *(struct path_use *const *)node;
}

static void
write_use(const struct recorder *r, struct path_use *use, struct buffer *to)
{
	const struct path_use *parent;

	if (use->is_stamped_at_end)
		take_stamp(r, use);
	if (use->read || (use->looked && !use->written))
		dependencies_write_path(use->path, use->stamp, use->digest, to);
	/* As ls -t and find do, a command may choose among the directories that it has listed. */
	parent = find_parent(r, use->path, strrchr(use->path, '/'));
	if (use->is_directory && !use->written && parent != NULL && parent->listed &&
	    !parent->listing.by_python)
		dependencies_write_time(use->path, use->modified, to);
	if (use->listed)
		dependencies_write_listing(use->path, &use->listing, use->lists_modules,
		                           buffer_bytes(&use->written_names), to);
}

void
recorder_write(struct recorder *r, struct buffer *to)
{
	if (r->unknown != NULL) {
		dependencies_write_unknown(r->unknown, to);
		return;
	}
	twalk(r->uses, list_use);
	dependencies_begin(to);
	for (size_t i = 0; i < walked.count; i++)
		note_in_listings(r, walked.uses[i]);
	for (size_t i = 0; i < walked.count; i++)
		write_use(r, walked.uses[i], to);
	free(walked.uses);
	walked = (struct use_list){0};
	dependencies_end(to);
}
