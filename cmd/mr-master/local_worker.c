#include "local_worker.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shares.h"

int
local_worker_start(struct local_worker *w, const struct place *place, uint64_t slots,
                   struct event_base *base, line_handler *handle, void *context, struct error *e)
{
	struct strings argv = {0};
	struct buffer job = {0};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(e, "cannot make a socket");
	add_program(&argv, "mr-worker");
	add_number(&argv, "-j", slots);
	add_size(&argv, "-S", attempts_memory(place->options, true));
	strings_add(&argv, "-");
	w->pid = child_start(argv.items, (struct streams){ends[1], STDERR_FILENO, -1}, NULL, e);
	w->link = link_new(base, ends[0], MESSAGE_MOST, handle, context);
	w->slots = 0;
	w->silent_ticks = 0;
	close(ends[1]);
	words_add(&job, "sus", "job", (uint64_t)PROTOCOL_VERSION, place->job);
	options_write(place->options, &place->directories, &job);
	link_send(w->link, buffer_bytes(&job));
	buffer_free(&job);
	strings_free(&argv);
	return w->pid > 0 ? 0 : -1;
}

void
local_worker_stop(struct local_worker *w)
{
	int status;

	link_free(w->link);
	w->link = NULL;
	/* Only one that is stopped is continued: the signal would undo a debugger's attaching. */
	while (w->pid > 0 && waitpid(w->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
		kill(w->pid, SIGCONT);
	w->pid = 0;
}
