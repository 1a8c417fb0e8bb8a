#include "input/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/memory.h"
#include "base/words.h"

/* rclone's statuses for a directory and a file that are not there. */
enum { NO_DIRECTORY = 3, NO_FILE = 4 };

size_t
store_prefix(const char *name)
{
	const size_t size = (*name == ':') + strcspn(name + (*name == ':'), ":/");

	if (name[size] != ':' || size < 1 + (size_t)(*name == ':'))
		return 0;
	return size + (strncmp(name + size, "://", 3) == 0 ? 3 : 1);
}

static bool
has_scheme(const char *name, const char *scheme)
{
	return bytes_start_with(bytes_of(name), bytes_of(scheme));
}

static bool
is_s3(const char *name)
{
	return has_scheme(name, "s3://") || has_scheme(name, "s3a://") ||
	       has_scheme(name, "s3n://");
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
	return is_s3(name) || has_scheme(name, "hdfs://") || *name == ':' || is_remote(name);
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
	if (has_scheme(name, "hdfs://") && authority == 0)
		return format_string(":hdfs:%s", rest);
	if (has_scheme(name, "hdfs://"))
		return format_string(":hdfs,namenode='%.*s%s':%s", authority, rest,
		                     memchr(rest, ':', (size_t)authority) != NULL ? "" : ":8020",
		                     rest + authority);
	return format_string("%.*s:%s", (int)((*name == ':') + strcspn(name + (*name == ':'), ":")),
	                     name, rest);
}

/* The last that it said, on one line and without its time. */
static int
fail_as_rclone(const struct rclone *r, int status, struct error *e)
{
	const size_t stamp = strlen("2000/01/01 00:00:00 ");
	const off_t size = lseek(r->errors, 0, SEEK_END);
	char text[2 * KIB] = "", *last = text;

	if (read_fully(r->errors, "", text, sizeof text - 1,
	               (uint64_t)MAX(size - (off_t)sizeof text + 1, 0), e) < 0)
		return -1;
	for (char *at = text; (at = strchr(at, '\n')) != NULL; *at++ = ' ')
		last = at[1] >= '0' && at[1] <= '9' ? at + 1 : last;
	last += strlen(last) > stamp && last[4] == '/' ? stamp : 0;
	for (char *at = last; *at != '\0'; at++)
		*at = (char)(*at == '\t' ? ' ' : *at);
	fail(e, FAULT_SYSTEM, "rclone %s: %s", describe_ending(status).text, SHOW(last));
	if (WIFEXITED(status) &&
	    (WEXITSTATUS(status) == NO_DIRECTORY || WEXITSTATUS(status) == NO_FILE))
		e->number = ENOENT;
	return -1;
}

static ssize_t
read_printed(struct source *self, char *to, size_t size, struct error *e)
{
	struct rclone *r = (struct rclone *)self;
	const ssize_t got = r->pid > 0 ? read_some(r->out, "rclone", to, size, NO_OFFSET, e) : 0;
	int status;

	if (got != 0 || r->pid <= 0)
		return got;
	status = child_wait(r->pid);
	r->pid = 0;
	return status == 0 ? 0 : fail_as_rclone(r, status, e);
}

/* rclone does not know the variable with which other S3 clients are pointed elsewhere. */
static void
add_endpoint(struct strings *settings)
{
	const char *endpoint = getenv("AWS_ENDPOINT_URL");

	if (endpoint == NULL || getenv("RCLONE_S3_ENDPOINT") != NULL)
		return;
	strings_adopt(settings, format_string("RCLONE_S3_ENDPOINT=%s", endpoint));
	if (getenv("RCLONE_S3_PROVIDER") == NULL)
		strings_add(settings, "RCLONE_S3_PROVIDER=Other");
}

int
rclone_start(struct rclone *r, const char *const words[], int in, const struct strings *settings,
             struct error *e)
{
	/* Left alone, it retries a dead endpoint for minutes, and makes a mistyped bucket. */
	static const char *const common[] = {
	    "rclone",           "--retries=1",          "--low-level-retries=3",
	    "--contimeout=20s", "--s3-no-check-bucket", "--use-server-modtime",
	    "--progress=false", "--ask-password=false"};
	struct strings argv = {0}, variables = {0};
	int ends[2] = {-1, -1};

	for (size_t i = 0; i < LENGTH(common); i++)
		strings_add(&argv, common[i]);
	for (; *words != NULL; words++)
		strings_add(&argv, *words);
	add_endpoint(&variables);
	if (settings != NULL)
		strings_add_all(&variables, settings);
	strings_add(&variables, "TZ=UTC");
	*r = (struct rclone){{read_printed}, -1, -1, open_memory(bytes_of(""), e)};
	if (r->errors >= 0 && open_pipe(ends, e) == 0)
		r->pid = child_start_tied(argv.items, (struct streams){in, ends[1], r->errors},
		                          &variables, SIGKILL, e);
	r->out = ends[0];
	close_fd(&ends[1]);
	strings_free(&variables);
	strings_free(&argv);
	return r->pid > 0 ? 0 : -1;
}

void
rclone_stop(struct rclone *r)
{
	if (r->source.read == NULL)
		return;
	child_end(&r->pid);
	close_fd(&r->out);
	close_fd(&r->errors);
	*r = (struct rclone){0};
}

int
rclone_run(const char *const words[], struct bytes in, const struct strings *settings,
           struct buffer *out, struct error *e)
{
	int input = open_memory(in, e);
	struct rclone r = {0};
	ssize_t got = input < 0 ? -1 : rclone_start(&r, words, input, settings, e);

	for (char chunk[KIB];
	     got >= 0 && (got = read_printed(&r.source, chunk, sizeof chunk, e)) > 0;)
		if (out != NULL)
			buffer_add(out, (struct bytes){chunk, (size_t)got});
	rclone_stop(&r);
	close_fd(&input);
	return (int)got;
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
