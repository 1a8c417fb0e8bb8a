#include "input/rclone.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/memory.h"

/* rclone's statuses for a directory and a file that are not there. */
enum { NO_DIRECTORY = 3, NO_FILE = 4 };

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
