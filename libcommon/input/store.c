#include "input/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/words.h"
#include "input/rclone.h"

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

static bool
is_remote(const char *name)
{
	static struct buffer remotes;
	char *wanted = format_string("\n%.*s:\n", (int)strcspn(name, ":,"), name);
	struct error ignored;
	bool found;

	if (remotes.size == 0) {
		buffer_add_byte(&remotes, '\n');
		if (rclone_run((const char *[]){"listremotes", NULL}, bytes_of(""), NULL, &remotes,
		               &ignored) < 0)
			remotes.size = 1;
	}
	found = strstr(buffer_string(&remotes), wanted) != NULL;
	free(wanted);
	return found;
}

bool
store_holds(const char *name)
{
	struct stat st;

	if (store_prefix(name) == 0 || lstat(name, &st) == 0)
		return false;
	return is_s3(name) || starts_with(name, "hdfs://") || *name == ':' || is_remote(name);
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
		return format_string(":s3,env_auth:%s", rest);
	if (starts_with(name, "hdfs://") && authority == 0)
		return format_string(":hdfs:%s", rest);
	if (starts_with(name, "hdfs://"))
		return format_string(":hdfs,namenode='%.*s%s':%s", authority, rest,
		                     memchr(rest, ':', (size_t)authority) != NULL ? "" : ":8020",
		                     rest + authority);
	return format_string("%.*s:%s", (int)((*name == ':') + strcspn(name + (*name == ':'), ":")),
	                     name, rest);
}

/* rclone lists an object, and a directory with one object of its own name, alike. */
static int
is_object(const char *spelling, const struct strings *settings, struct error *e)
{
	struct buffer json = {0};
	int result = rclone_run((const char *[]){"lsjson", "--stat", "--no-mimetype",
	                                         "--no-modtime", "--", spelling, NULL},
	                        bytes_of(""), settings, &json, e);

	if (result == 0)
		result = strstr(buffer_string(&json), "\"IsDir\": false") != NULL;
	buffer_free(&json);
	return result;
}

struct listing {
	const char *directory, *spelling;
	const struct strings *settings;
	object_visitor *visit;
	void *context;
};

/* A line is the size, the time and the path. rclone puts no control character in a path. */
static int
visit_line(const struct listing *l, char *line, struct error *e)
{
	const char *size = strsep(&line, "\t"), *time = strsep(&line, "\t");
	const char *base = l->directory + store_prefix(l->directory);
	struct object o = {l->directory};
	struct tm parts = {0};
	char *joined;
	int result = 0;

	if (line == NULL || !parse_number(size, 0, INT64_MAX, &o.size))
		return fail(e, FAULT_DATA, "rclone does not know the size of %s",
		            SHOW(line != NULL ? line : size));
	if (strptime(time, "%F %T", &parts) != NULL)
		o.modified = (uint64_t)timegm(&parts) * 1000000000;
	if (strcmp(line, basename(base)) == 0 &&
	    (result = is_object(l->spelling, l->settings, e)) < 0)
		return -1;
	joined = store_join(l->directory, line);
	o.name = result > 0 ? l->directory : joined;
	result = l->visit(&o, l->context, e);
	free(joined);
	return result;
}

int
store_list(const char *directory, unsigned depth, const struct strings *settings,
           object_visitor *visit, void *context, struct error *e)
{
	char *spelling = store_spelling(directory),
	     *limit = format_string("--max-depth=%d", depth > 0 ? (int)depth : -1);
	const struct listing listing = {directory, spelling, settings, visit, context};
	struct line_reader lines;
	struct words line;
	struct rclone r;
	int got = rclone_start(&r,
	                       (const char *[]){"lsf", "-R", "--files-only", "--format=stp",
	                                        "--separator=\t", limit, "--", spelling, NULL},
	                       -1, settings, e);

	line_reader_start(&lines, -1, "rclone's list");
	lines.records.from = &r.source;
	while (got == 0 && (got = line_reader_next(&lines, &line, e)) > 0)
		got = visit_line(&listing, line.rest, e);
	line_reader_free(&lines);
	rclone_stop(&r);
	free(limit);
	free(spelling);
	/* S3 has no directories to miss, only buckets. */
	if (got < 0 && e->number == ENOENT && lines.number == 0)
		return is_s3(directory)
		           ? fail(e, FAULT_DATA, "%s: there is no such bucket", SHOW(directory))
		           : 0;
	return got < 0 ? fail_at(e, "%s", SHOW(directory)) : 0;
}
