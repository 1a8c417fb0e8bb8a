#include "hadoop/inputs.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "codec/foreign.h"
#include "hadoop/paths.h"
#include "input/object_listing.h"
#include "input/range.h"
#include "os/parallel.h"
#include "os/shell.h"
#include "os/tree.h"
#include "store/unfinished.h"

enum { FILES_PER_THREAD = 32 };

/* An object has its identity as soon as it is found, and a file only once all have been. */
struct search {
	const struct setup *setup;
	struct piece *files;
	size_t count;
	bool recursive, ignores_directories;
	size_t root_size; /* of the pattern that is being matched */
};

static struct piece *
add_file(struct search *found, const char *path)
{
	struct piece file = {.path = copy_string(path), .ends_task = true, .line = UNKNOWN_LINE};

	file.name = file.path;
	APPEND(found->files, found->count, file);
	return &found->files[found->count - 1];
}

static int
add_object(const struct object *o, void *found, struct error *e)
{
	struct piece *file = add_file(found, o->name);

	(void)e;
	file->in_store = true;
	file->identity = object_identity(o->size, o->modified);
	return 0;
}

static int
by_path(const void *a, const void *b)
{
	return strcmp(((const struct piece *)a)->path, ((const struct piece *)b)->path);
}

static bool
is_hidden(const char *path)
{
	return basename(path)[0] == '_' || basename(path)[0] == '.';
}

static int
add_path(struct search *f, const char *path, bool is_inside, struct error *e)
{
	struct dirent **entries;
	struct stat st;
	int count, result = 0;

	if (lstat(path, &st) < 0)
		return fail_errno(e, "%s", SHOW(path));
	if ((S_ISLNK(st.st_mode) || !is_inside) && check_confined(path, f->root_size, e) < 0)
		return -1;
	if (S_ISLNK(st.st_mode) && stat(path, &st) < 0)
		return fail_errno(e, "%s", SHOW(path));
	if (S_ISREG(st.st_mode))
		add_file(f, path);
	if (S_ISREG(st.st_mode) || (is_inside && !f->recursive && f->ignores_directories))
		return 0;
	if (!S_ISDIR(st.st_mode) || (is_inside && !f->recursive))
		return fail(e, FAULT_DATA, "%s: not a file%s", SHOW(path),
		            S_ISDIR(st.st_mode)
		                ? "; to read it, set "
		                  "mapreduce.input.fileinputformat.input.dir.recursive=true"
		                : "");
	if ((count = scandir(path, &entries, NULL, alphasort)) < 0)
		return fail_errno(e, "%s", SHOW(path));
	for (int i = 0; i < count; i++) {
		char *inner = format_string("%s/%s", path, entries[i]->d_name);

		if (result == 0 && (result = refuse_unfinished(inner, e)) == 0 &&
		    !is_hidden(inner)) {
			if (entries[i]->d_type == DT_REG)
				add_file(f, inner);
			else
				result = add_path(f, inner, true, e);
		}
		free(inner);
		free(entries[i]);
	}
	free(entries);
	return result;
}

/* Absolute, without ./ before it or slashes after it, as a task gets it. */
static int
add_match(struct search *f, char *match, bool *found, struct error *e)
{
	char *path;
	int result;

	for (size_t size = strlen(match); size > 1 && match[size - 1] == '/';)
		match[--size] = '\0';
	if (is_hidden(match) && !IS_ONE_OF(basename(match), ".", ".."))
		return 0;
	if ((path = absolute_path(match + (strncmp(match, "./", 2) == 0 ? 2 : 0), e)) == NULL)
		return -1;
	*found = true;
	result = add_path(f, path, false, e);
	free(path);
	return result;
}

/* Hadoop would cut a file that is no text into lines all the same, but nobody can want those. */
static int
check_text(const struct search *f, const struct piece *file, struct bytes head, struct error *e)
{
	const char *what = f->setup->own_reader || codec_of_file(file->path) != HADOOP_PLAIN
	                       ? NULL
	                       : foreign_format(file->path, head);

	return what == NULL ? 0
	                    : fail(e, FAULT_DATA, "%s: it is %s, which cannot be read as text",
	                           SHOW(file->path), what);
}

static int
check_object(const struct search *f, struct piece object, struct error *e)
{
	struct range range = range_new(NULL);
	char head[IDENTITY_SAMPLE];
	ssize_t got;

	object.length = MIN(object.identity.size, sizeof head);
	got = range_open(&range, &object, e) < 0
	          ? -1
	          : source_read_fully(&range.source, head, object.length, e);
	range_free(&range);
	return got < 0 ? -1 : check_text(f, &object, (struct bytes){head, (size_t)got}, e);
}

static int
add_objects(struct search *f, const char *pattern, bool *found, struct error *e)
{
	const size_t first = f->count;
	const int matched = list_objects_as_hadoop(pattern, !f->recursive && f->ignores_directories,
	                                           add_object, f, e);

	if (f->count > first)
		qsort(f->files + first, f->count - first, sizeof *f->files, by_path);
	*found |= matched > 0;
	/* Each look runs rclone, so the first speaks for all. */
	for (size_t i = first; matched > 0 && i < f->count; i++)
		if (f->files[i].identity.size > 0)
			return check_object(f, f->files[i], e);
	return matched < 0 ? blame(e, FAULT_DATA) : 0;
}

static int
add_files(struct search *f, const struct location *l, bool *found, struct error *e)
{
	struct buffer pattern = {0};
	glob_t matches;
	int result = 0;

	shell_escape_pattern(&pattern, (struct bytes){l->path, l->root_size});
	buffer_add(&pattern, bytes_of(l->path + l->root_size));
	f->root_size = l->root_size;
	if (glob(buffer_string(&pattern), 0, NULL, &matches) == 0) {
		for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
			result = add_match(f, matches.gl_pathv[i], found, e);
		globfree(&matches);
	}
	buffer_free(&pattern);
	return result;
}

static int
add_item(struct search *f, struct properties *p, const char *item, struct error *e)
{
	struct strings patterns = {0};
	bool found = false, is_in_hdfs = false;
	int result = expand_braces(item, &patterns, e);

	for (size_t i = 0; result == 0 && i < patterns.count; i++) {
		struct location l;

		if ((result = locate(p, patterns.items[i], ON_DEFAULT_SYSTEM, &l, e)) == 0) {
			is_in_hdfs = l.root_size > 0;
			result = store_holds(l.path) ? add_objects(f, l.path, &found, e)
			                             : add_files(f, &l, &found, e);
		}
		free(l.path);
	}
	strings_free(&patterns);
	if (result == 0 && !found)
		return fail(
		    e, FAULT_DATA, "Input path does not exist: %s%s", SHOW(item),
		    is_hidden(item) ? " (names that start with _ or . are skipped)"
		    : is_in_hdfs && access(item, F_OK) == 0
		        ? " (the local one needs file:// and its whole path, or hadoop fs -put)"
		        : "");
	return result;
}

static int
match_items(struct properties *p, struct search *f, struct error *e)
{
	struct strings items = {0};
	int result = 0;

	f->recursive =
	    property_flag(p, "mapreduce.input.fileinputformat.input.dir.recursive", false);
	f->ignores_directories = property_flag(
	    p, "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", false);
	split_list(property(p, "mapreduce.input.fileinputformat.inputdir", ""), &items);
	for (size_t i = 0; result == 0 && i < items.count; i++)
		result = add_item(f, p, items.items[i], e);
	strings_free(&items);
	return result;
}

static int
identify_file(const struct search *f, struct piece *file, struct error *e)
{
	int fd = open_file(file->path, O_RDONLY, e), result = -1;
	char head[IDENTITY_SAMPLE];
	const ssize_t got = fd >= 0 ? read_fully(fd, file->path, head, sizeof head, 0, e) : -1;
	const struct bytes start = {head, (size_t)MAX(got, 0)};
	struct stat st;

	if (got >= 0 && check_text(f, file, start, e) == 0)
		result = fstat(fd, &st) < 0
		             ? fail_errno(e, "%s", SHOW(file->path))
		             : identify(fd, file->path, &st, start, &file->identity, e);
	close_fd(&fd);
	return result;
}

/* One that fails is left with no inode, and is tried again where its error can be reported. */
static void
identify_ahead(size_t number, void *search)
{
	const struct search *f = search;
	struct piece *file = &f->files[number];
	struct error e;

	if (!file->in_store && identify_file(f, file, &e) < 0)
		file->identity.inode = 0;
}

int
input_files_find(struct input_files *found, const struct setup *s, struct properties *p,
                 struct error *e)
{
	struct search f = {s};
	int result = match_items(p, &f, e);

	if (result == 0)
		run_parallel(f.count, threads_for(f.count, FILES_PER_THREAD), identify_ahead, &f);
	for (size_t i = 0; result == 0 && i < f.count; i++)
		if (!f.files[i].in_store && f.files[i].identity.inode == 0)
			result = identify_file(&f, &f.files[i], e);
	*found = (struct input_files){f.files, f.count};
	return result;
}

void
input_files_free(struct input_files *found)
{
	for (size_t i = 0; i < found->count; i++)
		free((char *)found->files[i].path);
	free(found->files);
	*found = (struct input_files){0};
}
