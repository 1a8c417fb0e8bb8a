#include "store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/tsv_line.h"
#include "store/rclone.h"

size_t
store_prefix(const char *name)
{
	const size_t size = (*name == ':') + strcspn(name + (*name == ':'), ":/");

	if (name[size] != ':' || size < 1 + (size_t)(*name == ':'))
		return 0;
	return size + (strncmp(name + size, "://", 3) == 0 ? 3 : 1);
}

static bool
is_s3(const char *name)
{
	return starts_with(name, "s3://") || starts_with(name, "s3a://") ||
	       starts_with(name, "s3n://");
}

/* Returns 1 or 0, or -1 if rclone cannot say. */
static int
is_remote(const char *name, struct error *e)
{
	static struct buffer remotes;
	char *wanted;
	bool found;

	if (remotes.size == 0) {
		buffer_add_byte(&remotes, '\n');
		if (rclone_run((const char *[]){"listremotes", NULL}, bytes_of(""), NULL, &remotes,
		               e) < 0) {
			remotes.size = 0;
			return -1;
		}
	}
	wanted = format_string("\n%.*s:\n", (int)strcspn(name, ":,"), name);
	found = strstr(buffer_string(&remotes), wanted) != NULL;
	free(wanted);
	return found;
}

static bool
is_url(const char *name)
{
	return store_prefix(name) > 0 && name[store_prefix(name) - 1] == '/';
}

bool
store_holds(const char *name)
{
	struct error ignored;
	struct stat st;

	if (store_prefix(name) == 0 || (!is_url(name) && lstat(name, &st) == 0))
		return false;
	return is_s3(name) || starts_with(name, "hdfs://") || *name == ':' ||
	       is_remote(name, &ignored) > 0;
}

int
store_check_local(const char *name, struct error *e)
{
	char *first = format_string("%.*s", (int)strcspn(name, "/"), name);
	struct stat st;
	const bool is_local = store_prefix(name) == 0 || (!is_url(name) && lstat(first, &st) == 0);

	free(first);
	if (is_local)
		return 0;
	if (store_holds(name))
		fail(e, FAULT_DATA, "this cannot be in a store");
	else if (is_remote(name, e) == 0)
		fail(e, FAULT_DATA, "rclone has no remote named %s",
		     show((struct bytes){name, strcspn(name, ":,")}).text);
	fail_at(e, "%s (for a local path, write ./%s)", SHOW(name), SHOW(name));
	return blame(e, FAULT_DATA);
}

char *
store_root(const char *name)
{
	const char *path = name + store_prefix(name), *slash = strchr(path + (*path == '/'), '/');

	return format_string("%.*s", (int)((slash != NULL ? slash + 1 : path) - name), name);
}

char *
store_join(const char *directory, const char *name)
{
	const bool is_closed =
	    directory[store_prefix(directory)] == '\0' || directory[strlen(directory) - 1] == '/';

	return format_string("%s%s%s", directory, is_closed ? "" : "/", name);
}

char *
store_spelling(const char *name)
{
	const char *rest = name + store_prefix(name);
	const int authority = (int)strcspn(rest, "/'");

	if (is_s3(name))
		return format_string(S3_REMOTE "%s", rest);
	if (starts_with(name, "hdfs://") && authority == 0)
		return format_string(":hdfs:%s", rest);
	if (starts_with(name, "hdfs://"))
		return format_string(":hdfs,namenode='%.*s%s':%s", authority, rest,
		                     memchr(rest, ':', (size_t)authority) != NULL ? "" : ":8020",
		                     rest + authority);
	return format_string("%.*s:%s", (int)((*name == ':') + strcspn(name + (*name == ':'), ":")),
	                     name, rest);
}

static int
is_object(const char *name, struct error *e)
{
	char *spelling = store_spelling(name);
	struct buffer json = {0};
	int result = rclone_run((const char *[]){"lsjson", "--stat", "--no-mimetype",
	                                         "--no-modtime", "--", spelling, NULL},
	                        bytes_of(""), NULL, &json, e);

	if (result == 0)
		result = strstr(buffer_string(&json), "\"IsDir\": false") != NULL;
	buffer_free(&json);
	free(spelling);
	return result;
}

/*
 * rclone lists the object d/x and the object d/x/x alike under the name d/x: as "x". That entry is
 * held back as the namesake, and all others are visited.
 */
struct object_listing {
	const char *name, *base;
	object_visitor *visit; /* NULL to look only for the namesake */
	void *context;
	struct object namesake;
	bool has_namesake, has_others;
};

static int
visit_below(const struct object_listing *l, const char *path, struct object o, struct error *e)
{
	char *joined = store_join(l->name, path);
	int result;

	o.name = joined;
	o.has_empty_part = *path == '\0' || *path == '/' || path[strlen(path) - 1] == '/' ||
	                   strstr(path, "//") != NULL;
	result = l->visit != NULL ? l->visit(&o, l->context, e) : 0;
	free(joined);
	return result;
}

/* A line is the size, the time and the path. rclone puts no control character in a path. */
static int
visit_line(struct object_listing *l, char *line, struct error *e)
{
	const char *size = strsep(&line, "\t"), *time = strsep(&line, "\t");
	struct object o = {l->name};
	struct tm parts = {0};

	if (line == NULL || !parse_number(size, 0, INT64_MAX, &o.size))
		return fail(e, FAULT_DATA, "%s: rclone does not know the size of %s", SHOW(l->name),
		            SHOW(line != NULL ? line : size));
	if (strptime(time, "%F %T", &parts) != NULL)
		o.modified = (uint64_t)timegm(&parts) * 1000000000;
	if (*line != '\0' && strcmp(line, l->base) == 0) {
		l->namesake = o;
		l->has_namesake = true;
		return 0;
	}
	l->has_others = true;
	return visit_below(l, line, o, e);
}

static int
list(struct object_listing *l, const struct strings *settings, struct error *e)
{
	char *spelling = store_spelling(l->name);
	struct line_reader lines;
	struct tsv_line line;
	struct rclone r;
	int result = 0,
	    got =
	        rclone_start(&r,
	                     (const char *[]){"lsf", "-R", "--files-only", "--format=stp",
	                                      "--separator=\t", "--no-traverse",
	                                      l->visit != NULL ? "--max-depth=-1" : "--max-depth=1",
	                                      "--", spelling, NULL},
	                     -1, settings, e);

	line_reader_start(&lines, -1, "rclone's list");
	lines.records.from = &r.source;
	while (got >= 0 && result == 0 && (got = line_reader_next(&lines, &line, e)) > 0)
		result = visit_line(l, line.rest, e);
	line_reader_free(&lines);
	rclone_stop(&r);
	free(spelling);
	/* S3 has no directories to miss, only buckets. */
	if (got < 0 && e->number == ENOENT && lines.number == 0)
		return is_s3(l->name)
		           ? fail(e, FAULT_DATA, "%s: there is no such bucket", SHOW(l->name))
		           : 0;
	return got < 0 ? fail_at(e, "%s", SHOW(l->name)) : result;
}

/*
 * The name has listed nothing but its namesake. In S3 it may be an object and a directory at once,
 * and rclone shows the directory only if the name ends in a slash.
 */
static int
list_both(const struct object_listing *l, struct error *e)
{
	char *directory = store_join(l->name, "");
	struct object_listing below = {directory, l->base, l->visit, l->context};
	int result = list(&below, NULL, e);

	if (result == 0 && (result = below.has_namesake ? is_object(l->name, e) : 1) > 0)
		result = l->visit(&l->namesake, l->context, e);
	if (result == 0 && below.has_namesake && (result = is_object(directory, e)) == 0)
		result = visit_below(l, l->base, below.namesake, e);
	free(directory);
	return MIN(result, 0);
}

int
store_list(const char *name, object_visitor *visit, void *context, struct error *e)
{
	struct object_listing l = {name, basename(name + store_prefix(name)), visit, context};

	if (list(&l, NULL, e) < 0)
		return -1;
	if (!l.has_namesake)
		return 0;
	return l.has_others ? visit_below(&l, l.base, l.namesake, e) : list_both(&l, e);
}

int
store_stat(const char *name, const struct strings *settings, struct object *o, struct error *e)
{
	struct object_listing l = {name, basename(name + store_prefix(name))};

	if (list(&l, settings, e) < 0)
		return -1;
	*o = l.namesake;
	return l.has_namesake && !l.has_others;
}

/* rclone drops the empty part when it asks for the object, and so gets none or another. */
int
store_check_key(const struct object *o, struct error *e)
{
	return o->has_empty_part
	           ? fail(e, FAULT_DATA,
	                  "%s: rclone cannot read a key that has // in it or ends in /",
	                  SHOW(o->name))
	           : 0;
}
