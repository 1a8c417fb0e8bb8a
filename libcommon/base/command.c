#include "base/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/shell.h"

/*
 * pipefail reports only the last member that failed, which may be a harmless SIGPIPE that hides a
 * real failure before it. So the script ends by going through the statuses itself.
 */
static void
write_script(struct buffer *script, const struct command *c)
{
	const struct command_rules *rules = c->rules;

	if (rules->memory_limit > 0)
		buffer_printf(script, "ulimit -d %" PRIu64 "; ", rules->memory_limit / KIB);
	/* The soft limit's SIGXCPU says more than the hard limit's SIGKILL. */
	if (rules->cpu_limit > 0)
		buffer_printf(script, "ulimit -St %" PRIu64 "; ulimit -Ht %" PRIu64 "; ",
		              rules->cpu_limit, rules->cpu_limit + 1);
	buffer_printf(script,
	              "%s\n\n{ set +x -- \"$?\" \"${PIPESTATUS[@]}\"; } 2>/dev/null\n"
	              "for _mr in \"${@:2:$#-2}\"; do case $_mr in 0|%d",
	              c->text, 128 + SIGPIPE);
	for (size_t status = 1; status < LENGTH(rules->ok_status); status++)
		if (rules->ok_status[status])
			buffer_printf(script, "|%zu", status);
	buffer_printf(script, ") ;; *) exit \"$_mr\" ;; esac; done; exit \"$1\"");
}

static pid_t
start_process(const struct command *c, struct streams streams, struct error *e)
{
	struct strings argv = {0}, settings = {0};
	struct buffer script = {0};
	bool needs_shell = c->rules->memory_limit > 0 || c->rules->cpu_limit > 0;
	pid_t pid = -1;

	for (size_t i = 0; i < c->rules->settings.count; i++) {
		const char *setting = c->rules->settings.items[i];

		strings_add(&settings, setting);
		needs_shell |=
		    strncmp(setting, "PATH=", 5) == 0 || strncmp(setting, "BASH_", 5) == 0;
	}
	if (c->rules->directory != NULL)
		strings_adopt(&settings, format_string("PWD=%s", c->rules->directory));
	if (c->settings != NULL)
		strings_add_all(&settings, c->settings);
	if (!needs_shell && shell_split(c->text, &argv))
		pid = child_start(argv.items, streams, &settings, e);
	/* What we cannot start may be a builtin or a bare script; if not, bash says what is wrong.
	 */
	if (pid < 0) {
		strings_free(&argv);
		write_script(&script, c);
		shell_arguments(&argv, buffer_string(&script));
		pid = child_start(argv.items, streams, &settings, e);
	}
	buffer_free(&script);
	strings_free(&argv);
	strings_free(&settings);
	return pid;
}

static int
judge(const struct command *c, int wait_status, struct error *e)
{
	int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1;
	const char *hint = "";

	if (status == 0 || (status > 0 && c->rules->ok_status[status]))
		return 0;
	if (status == 126 || status == 127)
		return fail(e, FAULT_UNRUNNABLE, "the %s `%s` cannot be run (status %d)", c->role,
		            SHOW(c->text), status);
	if (status == 1 && strstr(c->text, "grep") != NULL)
		hint = "; if that only means that nothing matched, add --ok-status 1";
	return fail(e, FAULT_COMMAND, "the %s `%s` %s%s", c->role, SHOW(c->text),
	            describe_ending(wait_status).text, hint);
}

/* Returns how much the pipe has taken. A command that has stopped reading is no error. */
static ssize_t
feed(struct filter *f, struct error *e)
{
	size_t fed = 0;

	do {
		const int got = f->unfed.size > 0 ? 1 : f->input->next(f->input, &f->unfed, e);
		ssize_t put;

		/* After a failure the pipe stays open, or the command would take that for the end.
		 */
		if (got == 0) {
			f->input_ended = true;
			close_fd(&f->to);
		}
		if (got <= 0)
			return got;
		if ((put = write(f->to, f->unfed.data, f->unfed.size)) >= 0) {
			f->unfed = bytes_after(f->unfed, (size_t)put);
			fed += (size_t)put;
			meter->pulse++;
		} else if (errno == EPIPE || errno == ECONNRESET) {
			close_fd(&f->to);
		} else if (errno != EAGAIN && errno != EINTR) {
			return fail_errno(e, "cannot write to the %s", f->command.role);
		}
	} while (f->unfed.size == 0 && fed < f->pace.plenty);
	return (ssize_t)fed;
}

/* The rest of the input is read, so that damage and counts do not depend on timing. */
static int
finish(struct filter *f, struct error *e)
{
	int status = child_wait(f->pid), got = 0;

	f->pid = -1;
	if (judge(&f->command, status, e) < 0)
		return -1;
	while (!f->input_ended && (got = f->input->next(f->input, &f->unfed, e)) > 0)
		continue;
	return got;
}

static ssize_t
read_output(struct source *self, char *to, size_t size, struct error *e)
{
	struct filter *f = (struct filter *)self;

	while (f->to >= 0 || f->from >= 0) {
		struct pollfd ready[] = {{f->from, POLLIN, 0}, {f->to, POLLOUT, 0}};
		ssize_t fed = 0, got = 0;

		pace_nap(&f->pace);
		if (poll(ready, LENGTH(ready), -1) < 0 && errno != EINTR)
			return fail_errno(e, "cannot wait for the %s", f->command.role);
		if (ready[1].revents != 0 && (fed = feed(f, e)) < 0)
			return -1;
		if (ready[0].revents != 0) {
			meter->pulse++;
			if ((got = read_some(f->from, f->command.role, to, size, NO_OFFSET, e)) ==
			    0)
				close_fd(&f->from);
		}
		pace_note(&f->pace, (size_t)got < size ? (size_t)MAX(fed, got) : SIZE_MAX);
		if (got != 0)
			return got;
	}
	return f->pid > 0 ? finish(f, e) : 0;
}

/*
 * A slow command may live on what is in its pipe for a long time after we closed our end. An
 * O_PATH descriptor is neither reader nor writer, but lets the worker see the pipe drain.
 */
static void
show_input_pipe(struct filter *f)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/self/fd/%d", f->to);
	f->witness = open(path, O_PATH | O_CLOEXEC);
	meter->feed_fd = f->witness;
	meter->feeder = getpid();
}

int
filter_start(struct filter *f, const struct command *command, struct stream *input, struct error *e)
{
	int in[2] = {-1, -1}, out[2] = {-1, -1};

	*f = (struct filter){{read_output}, *command,      input,
	                     .pid = -1,     .witness = -1, .input_ended = input == NULL};
	if ((input == NULL || open_pipe(in, e) == 0) &&
	    (command->out >= 0 || open_pipe(out, e) == 0))
		f->pid = start_process(command,
		                       (struct streams){in[0], MAX(command->out, out[1]),
		                                        command->err, command->rules->directory},
		                       e);
	close_fd(&in[0]);
	close_fd(&out[1]);
	f->to = in[1];
	f->from = out[0];
	if (f->pid < 0) {
		filter_close(f);
		return -1;
	}
	fcntl(f->to, F_SETFL, O_NONBLOCK);
	f->pace = pace_for(f->to, f->from);
	if (command->watched)
		show_input_pipe(f);
	return 0;
}

void
filter_over_socket(struct filter *f, const char *role, int socket, struct stream *input)
{
	fcntl(socket, F_SETFL, O_NONBLOCK);
	*f = (struct filter){{read_output},
	                     {role},
	                     input,
	                     .to = fcntl(socket, F_DUPFD_CLOEXEC, 0),
	                     .from = fcntl(socket, F_DUPFD_CLOEXEC, 0),
	                     .witness = -1};
}

void
filter_close(struct filter *f)
{
	/* Killed first, so that it cannot take the closing of its input for the end. */
	child_end_with_descendants(&f->pid);
	if (f->witness >= 0)
		meter->feeder = 0;
	close_fd(&f->witness);
	close_fd(&f->to);
	close_fd(&f->from);
}
