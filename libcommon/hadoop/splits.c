#include "hadoop/splits.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/tree.h"
#include "hadoop/records.h"
#include "input/piece.h"

#define BLOCK_SIZE (32 * MIB)

const char *
local_path(const char *uri, struct error *e)
{
	const size_t scheme = strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789+");

	if (strncmp(uri, "file:", 5) == 0)
		return uri + (strncmp(uri, "file://", 7) == 0 ? 7 + strcspn(uri + 7, "/") : 5);
	if (scheme == 0 || strncmp(uri + scheme, ":/", 2) != 0)
		return uri;
	fail(e, FAULT_USAGE, "%s: only files on this machine can be used: copy or mount it",
	     SHOW(uri));
	return NULL;
}

struct finding {
	struct strings *files;
	bool recursive, ignores_directories;
};

static bool
is_hidden(const char *path)
{
	return basename(path)[0] == '_' || basename(path)[0] == '.';
}

static int
by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int
add_path(const struct finding *f, const char *path, bool is_inside, struct error *e)
{
	struct dirent **entries;
	struct stat st;
	int count, result = 0;

	if (stat(path, &st) < 0)
		return fail_errno(e, "%s", SHOW(path));
	if (S_ISREG(st.st_mode))
		strings_add(f->files, path);
	if (S_ISREG(st.st_mode) || (is_inside && !f->recursive && f->ignores_directories))
		return 0;
	if (!S_ISDIR(st.st_mode) || (is_inside && !f->recursive))
		return fail(e, FAULT_DATA, "%s: not a file%s", SHOW(path),
		            S_ISDIR(st.st_mode)
		                ? "; to read it, set "
		                  "mapreduce.input.fileinputformat.input.dir.recursive=true"
		                : "");
	if ((count = scandir(path, &entries, NULL, by_name)) < 0)
		return fail_errno(e, "%s", SHOW(path));
	for (int i = 0; i < count; i++) {
		char *inner = format_string("%s/%s", path, entries[i]->d_name);

		if (result == 0 && !is_hidden(inner))
			result = add_path(f, inner, true, e);
		free(inner);
		free(entries[i]);
	}
	free(entries);
	return result;
}

/* Absolute, without ./ before it or slashes after it, as a task is told of it. */
static int
add_match(const struct finding *f, char *match, bool *found, struct error *e)
{
	char *path;
	int result;

	for (size_t size = strlen(match); size > 1 && match[size - 1] == '/';)
		match[--size] = '\0';
	if (is_hidden(match) && strcmp(basename(match), ".") != 0 &&
	    strcmp(basename(match), "..") != 0)
		return 0;
	if ((path = absolute_path(match + (strncmp(match, "./", 2) == 0 ? 2 : 0), e)) == NULL)
		return -1;
	*found = true;
	result = add_path(f, path, false, e);
	free(path);
	return result;
}

static int
add_pattern(const struct finding *f, const char *item, struct error *e)
{
	const char *pattern = local_path(item, e);
	bool found = false;
	glob_t matches;
	int result = 0;

	if (pattern == NULL)
		return -1;
	if (glob(pattern, GLOB_BRACE, NULL, &matches) == 0) {
		for (size_t i = 0; result == 0 && i < matches.gl_pathc; i++)
			result = add_match(f, matches.gl_pathv[i], &found, e);
		globfree(&matches);
	}
	if (result == 0 && !found)
		return fail(e, FAULT_DATA, "Input path does not exist: %s%s", SHOW(item),
		            is_hidden(item) ? " (names that start with _ or . are skipped)" : "");
	return result;
}

int
find_inputs(struct properties *p, struct strings *files, struct error *e)
{
	const struct finding f = {
	    files, property_flag(p, "mapreduce.input.fileinputformat.input.dir.recursive", false),
	    property_flag(
	        p, "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", false)};
	struct strings items = {0};
	int result = 0;

	split_list(property(p, "mapreduce.input.fileinputformat.inputdir", ""), &items);
	for (size_t i = 0; result == 0 && i < items.count; i++)
		result = add_pattern(&f, items.items[i], e);
	strings_free(&items);
	return result;
}

struct split {
	struct piece piece;
	uint64_t rank; /* the size that Hadoop would have given it */
};

struct cutting {
	const struct setup *setup;
	uint64_t size; /* of a split */
	struct split *splits;
	size_t count;
};

static void
add_split(struct cutting *c, struct piece p, uint64_t start, uint64_t end, uint64_t rank)
{
	struct split split = {p, rank};

	split.piece.task = c->count;
	split.piece.offset = split.piece.origin = start;
	split.piece.length = end - start;
	APPEND(c->splits, c->count, split);
}

/* Lines from an offset on. Blank to the records' format, which has no bearing on where they end. */
struct line_walk {
	struct setup setup;
	struct fd_source file;
	struct records records;
};

static void
start_walk(struct line_walk *w, int fd, const char *path, uint64_t offset)
{
	w->setup = (struct setup){.longest_line = UINT64_MAX};
	w->file = fd_source(fd, path);
	lseek(fd, (off_t)offset, SEEK_SET);
	records_start(&w->records, &w->setup, &w->file.source, offset);
}

static int
pass_lines(struct line_walk *w, uint64_t count, struct error *e)
{
	struct pair ignored;
	int got = 1;

	for (; count > 0 && got > 0; count--)
		got = w->records.pairs.next(&w->records.pairs, &ignored, e);
	return got < 0 ? fail_at(e, "%s", SHOW(w->file.name)) : 0;
}

static int
cut_by_lines(struct cutting *c, int fd, const struct piece *whole, struct error *e)
{
	struct line_walk w;
	uint64_t start = 0;
	int result;

	start_walk(&w, fd, whole->path, 0);
	while ((result = pass_lines(&w, MAX(c->setup->lines_per_map, 1), e)) == 0 &&
	       MIN(w.records.offset, whole->length) > start) {
		const uint64_t end = MIN(w.records.offset, whole->length);

		add_split(c, *whole, start, end, end - start - (start == 0));
		start = end;
	}
	records_free(&w.records);
	return result;
}

/* A split has the line that runs past its end, and the last split may be a tenth larger. */
static int
cut_by_size(struct cutting *c, int fd, const struct piece *whole, struct error *e)
{
	uint64_t start = 0, edge = 0;

	for (; (double)(whole->length - edge) > 1.1 * (double)c->size; edge += c->size) {
		struct line_walk w;
		int result;

		start_walk(&w, fd, whole->path, edge + c->size);
		result = pass_lines(&w, 1, e);
		add_split(c, *whole, start, MIN(w.records.offset, whole->length), c->size);
		start = MIN(w.records.offset, whole->length);
		records_free(&w.records);
		if (result < 0)
			return -1;
	}
	add_split(c, *whole, start, whole->length, whole->length - edge);
	return 0;
}

static int
cut_open_file(struct cutting *c, int fd, const char *path, struct error *e)
{
	const struct setup *s = c->setup;
	const bool packed = codec_of_file(path) != HADOOP_PLAIN;
	struct piece whole = {.path = path,
	                      .kind = packed && s->reads_lines ? PIECE_PACKED : PIECE_TEXT,
	                      .ends_task = true,
	                      .name = path,
	                      .line = UNKNOWN_LINE};
	char head[IDENTITY_SAMPLE];
	struct stat st;
	ssize_t got;

	if (fstat(fd, &st) < 0)
		return fail_errno(e, "%s", SHOW(path));
	whole.length = (uint64_t)st.st_size;
	if ((got = read_fully(fd, path, head, sizeof head, 0, e)) < 0 ||
	    identify(fd, path, &st, (struct bytes){head, (size_t)got}, &whole.identity, e) < 0)
		return -1;
	if (packed && s->input == INPUT_N_LINES)
		return fail(e, FAULT_DATA, "%s: NLineInputFormat cannot cut a compressed file",
		            SHOW(path));
	if (s->input == INPUT_N_LINES)
		return cut_by_lines(c, fd, &whole, e);
	if (!packed && s->input != INPUT_XML && s->delimiter.size == 0)
		return cut_by_size(c, fd, &whole, e);
	add_split(c, whole, 0, whole.length, whole.length);
	return 0;
}

static int
largest_first(const void *first, const void *second)
{
	const struct split *a = first, *b = second;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return a->piece.task < b->piece.task ? -1 : 1;
}

int
cut_inputs(const struct setup *s, struct properties *p, const struct strings *files,
           struct buffer *pieces, uint64_t *count, struct error *e)
{
	struct cutting c = {.setup = s};
	int result =
	    property_number(p, "mapreduce.input.fileinputformat.split.minsize", &c.size, e);

	c.size = MAX(c.size, BLOCK_SIZE);
	for (size_t i = 0; result == 0 && i < files->count; i++) {
		int fd = open_file(files->items[i], O_RDONLY, e);

		result = fd < 0 ? -1 : cut_open_file(&c, fd, files->items[i], e);
		close_fd(&fd);
	}
	if (c.count > 0)
		qsort(c.splits, c.count, sizeof *c.splits, largest_first);
	for (*count = 0; *count < c.count; ++*count) {
		c.splits[*count].piece.task = *count;
		piece_write(&c.splits[*count].piece, pieces);
	}
	free(c.splits);
	return result;
}
