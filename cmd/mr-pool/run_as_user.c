/* run_as_user.c - whatever touches a job's files is done by a child that is the job's user. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/tree.h"
#include "pool/submission.h"
#include "shuffle/tree_transfer.h"
#include "state.h"
#include "task/pipeline.h"

#define UPLOAD_PATIENCE 60.0
enum { CLIENT_FD = 3, ARRIVAL_FD = 4 };

/* In the child, sets up the channel. The parent is left without the caller. */
static pid_t
start_user_process(struct client *c, const struct job *j, int to_pool, struct blocking_conn *client,
                   struct error *e)
{
	struct connection connection = async_conn_connection(c->conn);
	const pid_t pid = fork_as(j->user, (int[]){-1, -1, -1, connection.fd, to_pool},
	                          ARRIVAL_FD + 1, SIGKILL, e);

	if (pid > 0)
		client_free(c);
	if (pid == 0) {
		connection_renumber(&connection, CLIENT_FD);
		*client = blocking_conn_new(connection, 0);
	}
	return pid;
}

static _Noreturn void
end_user_process(struct blocking_conn *client, int result, struct error *e)
{
	if (result < 0)
		blocking_conn_write_error(client, e);
	else
		blocking_conn_write_line(client, "s", "done");
	_exit(blocking_conn_flush(client, e) < 0 || result < 0);
}

static int
receive_job(struct blocking_conn *client, const char *directory, struct error *e)
{
	char *given = format_string("%s" GIVEN_NAME, directory), agreed;
	struct plan plan = plan_new();
	struct watch watch = {0};
	int result = -1;

	if (tree_transfer_receive(client, given, true, e) == 0 &&
	    submission_load(&plan, &watch, directory, e) == 0 && submission_check(&plan, e) == 0 &&
	    sync_path(directory, e) == 0)
		result = 0;
	plan_free(&plan);
	watch_free(&watch);
	free(given);
	/* With no answer, the client asks the next master. */
	if (result == 0 && (write(ARRIVAL_FD, "\n", 1) != 1 || read(ARRIVAL_FD, &agreed, 1) != 1))
		_exit(EXIT_FAILURE);
	return result;
}

static void
on_arrival(struct tsv_line *line, void *job)
{
	struct job *j = job;
	char *jobs = format_string("%s/jobs", j->pool->directory);
	struct error e;

	if (line != NULL && sync_path(jobs, &e) == 0) {
		job_enqueue(j);
		if (job_record(j, true, &e) == 0)
			async_conn_write_line(j->conn, "");
		pool_review(j->pool);
	}
	async_conn_free(j->conn);
	j->conn = NULL;
	if (j->state == JOB_ARRIVING)
		job_forget(j);
	free(jobs);
}

static int
make_directory(const char *directory, const char *user, struct error *e)
{
	uid_t uid;

	if (user_id(user, &uid, e) < 0)
		return -1;
	return mkdir(directory, 0700) < 0 ||
	               (uid != geteuid() && chown(directory, uid, (gid_t)-1) < 0)
	           ? fail_errno(e, "%s", SHOW(directory))
	           : 0;
}

/* A job that is here already is one whose client did not hear so: its copy is read and dropped. */
int
user_process_take_in(struct client *c, struct job *j, struct error *e)
{
	const bool is_new = j->state == JOB_ARRIVING;
	char *directory = job_directory(j), *again = format_string("%s/again", directory);
	int ends[2] = {-1, -1};
	struct blocking_conn client;
	pid_t pid = -1;

	if (open_socket_pair(ends, e) == 0 &&
	    (!is_new || make_directory(directory, j->user, e) == 0))
		pid = start_user_process(c, j, ends[1], &client, e);
	if (pid == 0) {
		int result;

		client.seconds = UPLOAD_PATIENCE;
		blocking_conn_write_line(&client, "s", "done");
		result = is_new ? receive_job(&client, directory, e)
		                : tree_transfer_receive(&client, again, false, e);
		tree_remove(again);
		end_user_process(&client, result, e);
	}
	if (pid > 0 && is_new)
		j->conn =
		    async_conn_new(j->pool->base, (struct connection){ends[0]}, 1, on_arrival, j);
	else
		close_fd(&ends[0]);
	close_fd(&ends[1]);
	free(again);
	free(directory);
	return pid < 0 ? -1 : 0;
}

static int
send_stream(struct blocking_conn *client, const char *kind, int fd, const char *name,
            struct error *e)
{
	char chunk[64 * KIB];
	ssize_t got;

	while ((got = read_some(fd, name, chunk, sizeof chunk, NO_OFFSET, e)) > 0) {
		blocking_conn_write_line(client, "su", kind, (uint64_t)got);
		if (blocking_conn_write(client, (struct bytes){chunk, (size_t)got}, e) < 0)
			return -1;
	}
	return (int)got;
}

static int
relay_program(struct blocking_conn *client, const struct strings *argv, struct error *e)
{
	struct task_stats *m;
	int output;
	const pid_t pid = stage_start(argv, &m, &output, e);

	if (pid < 0 || send_stream(client, "text", output, "mr-job", e) < 0)
		return -1;
	return stage_await(pid, m, "mr-job", e);
}

int
user_process_show(struct client *c, const struct job *j, struct tsv_line *line, struct error *e)
{
	static const char *const verbs[] = {"status", "counters", "logs",  "report",
	                                    "view",   "metrics",  "totals"};
	const char *verb = verbs[tsv_take_choice(line, verbs, LENGTH(verbs))],
	           *name = tsv_take(line);
	const bool is_json = *tsv_take(line) != '\0';
	char *directory = job_directory(j);
	struct strings argv = {0};
	struct blocking_conn client;
	pid_t pid;

	add_program(&argv, "mr-job");
	add_option(&argv, "--standing", job_state_names[j->state]);
	if (is_json)
		strings_add(&argv, "--json");
	add_option(&argv, "--", verb);
	strings_add(&argv, directory);
	if (*name != '\0')
		strings_add(&argv, name);
	if ((pid = line->bad ? fail(e, FAULT_USAGE, "the request is malformed")
	                     : start_user_process(c, j, -1, &client, e)) == 0)
		end_user_process(&client, relay_program(&client, &argv, e), e);
	strings_free(&argv);
	free(directory);
	return pid < 0 ? -1 : 0;
}

/* A part's number may outgrow its zeros. */
static int
by_number(const void *first, const void *second)
{
	const char *a = *(char *const *)first, *b = *(char *const *)second;

	return strlen(a) != strlen(b) ? (strlen(a) < strlen(b) ? -1 : 1) : strcmp(a, b);
}

static int
send_files(struct blocking_conn *client, const char *kind, const char *pattern, struct error *e)
{
	glob_t found;
	int result = 0;

	if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
		return 0;
	qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_number);
	for (size_t i = 0; result == 0 && i < found.gl_pathc; i++) {
		int fd = open_file(found.gl_pathv[i], O_RDONLY, e);

		result = fd < 0 ? -1 : send_stream(client, kind, fd, found.gl_pathv[i], e);
		close_fd(&fd);
	}
	globfree(&found);
	return result;
}

static int
send_result(struct blocking_conn *client, const struct job *j, const char *directory,
            struct error *e)
{
	if (chdir(directory) < 0)
		return fail_errno(e, "%s", SHOW(directory));
	if (send_files(client, "message", "." MESSAGES_NAME, e) < 0)
		return -1;
	if (j->state == JOB_SUCCEEDED &&
	    send_files(client, "text", "." PRINTED_NAME "/part-*", e) < 0)
		return -1;
	if (j->state == JOB_SUCCEEDED)
		return access(directory, F_OK) == 0
		           ? 0
		           : fail(e, FAULT_DATA,
		                  "job %s left the history while its output was being sent", j->id);
	return fail(e, j->fault, "job %s %s", j->id,
	            j->state == JOB_KILLED ? "was killed" : "failed");
}

int
user_process_pass_on_result(struct client *c, const struct job *j, struct error *e)
{
	char *directory = job_directory(j);
	struct blocking_conn client;
	const pid_t pid = start_user_process(c, j, -1, &client, e);

	if (pid == 0)
		end_user_process(&client, send_result(&client, j, directory, e), e);
	free(directory);
	return pid < 0 ? -1 : 0;
}
