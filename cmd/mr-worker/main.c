/* mr-worker - run the attempts that a master hands out, and report on them. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "job/program.h"
#include "net/link.h"
#include "slot.h"

enum { TICKS_PER_HEARTBEAT = 3 };

struct worker {
	struct event_base *base;
	struct link *master;
	int link_fd, signals;
	struct slot *slots;
	uint64_t ticks;
	struct buffer news; /* lines for the master */

	char *job;
	struct options options;
	bool options_finished;

	int result, caught;
	struct error *error;
};

static void
send_news(struct worker *w)
{
	link_send(w->master, buffer_bytes(&w->news));
	w->news.size = 0;
}

static int
start_attempt(struct worker *w, struct words *line, struct error *e)
{
	const struct attempt attempt = {&w->options, w->job, assignment_read(line),
	                                .signals = w->signals};
	struct slot *slot;

	if (line->bad || w->job == NULL)
		return fail(e, FAULT_DATA, "a malformed \"run\", or one before \"job\"");
	if (!w->options_finished && options_finish(&w->options, MASTER, e) < 0)
		return -1;
	w->options_finished = true;
	if ((slot = slot_start(attempt, w->base, w->link_fd, e)) == NULL) {
		outcome_write(
		    &(struct outcome){attempt.assignment.id, ENDED_FAILED, e->fault, e->text, ""},
		    &w->news);
		send_news(w);
		return 0;
	}
	slot->next = w->slots;
	w->slots = slot;
	return 0;
}

static int
obey(struct worker *w, struct words *line, struct error *e)
{
	const char *verb = words_take(line);

	if (strcmp(verb, "run") == 0)
		return start_attempt(w, line, e);
	if (strcmp(verb, "kill") == 0) {
		const struct attempt_id id = take_attempt(line);

		for (struct slot *s = w->slots; s != NULL; s = s->next)
			if (same_attempt(s->id, id))
				slot_kill(s);
	} else if (strcmp(verb, "job") == 0 && w->job == NULL) {
		if (words_take_number(line, UINT32_MAX) != PROTOCOL_VERSION)
			return fail(e, FAULT_DATA,
			            "this worker speaks only version %d of the protocol",
			            PROTOCOL_VERSION);
		w->job = copy_string(words_take(line));
	} else if (strcmp(verb, "option") == 0 && !w->options_finished) {
		const char *name = words_take(line);

		return options_apply(&w->options, name, line->rest != NULL ? words_take(line) : "",
		                     e);
	} else {
		line->bad = true;
	}
	return line->bad
	           ? fail(e, FAULT_DATA, "\"%s\" is malformed, unknown or out of turn", SHOW(verb))
	           : 0;
}

static void
on_line(struct words *line, void *worker)
{
	struct worker *w = worker;

	if (line != NULL && w->result == 0 && obey(w, line, w->error) < 0) {
		fail_at(w->error, "from the master");
		w->result = blame(w->error, FAULT_DATA);
	}
	if (line == NULL || w->result < 0)
		event_base_loopbreak(w->base);
}

static bool
is_guard(pid_t pid, void *worker)
{
	for (const struct slot *s = ((struct worker *)worker)->slots; s != NULL; s = s->next)
		if (s->guard == pid)
			return true;
	return false;
}

static void
reap(struct worker *w)
{
	struct rusage usage;
	int status;

	for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
		struct slot **place = &w->slots, *s;

		while ((s = *place) != NULL && s->guard != pid)
			place = &s->next;
		if (s == NULL)
			continue;
		*place = s->next;
		/* A guard that was killed has left its processes to us. */
		if (!WIFEXITED(status))
			end_children(is_guard, w);
		slot_end(s, status, &usage, &w->news);
	}
	send_news(w);
}

static void
on_signal(evutil_socket_t fd, short what, void *worker)
{
	struct worker *w = worker;

	(void)what;
	for (int caught; (caught = next_signal(fd)) != 0;)
		w->caught = caught != SIGCHLD ? caught : w->caught;
	if (w->caught != 0)
		event_base_loopbreak(w->base);
	else
		reap(w);
}

static void
on_tick(evutil_socket_t fd, short what, void *worker)
{
	struct worker *w = worker;

	(void)fd, (void)what;
	for (struct slot *s = w->slots; s != NULL; s = s->next)
		slot_watch(s, w->options.timeout, &w->news);
	if (++w->ticks % TICKS_PER_HEARTBEAT == 0 && w->news.size == 0)
		words_add(&w->news, "s", "alive");
	send_news(w);
}

static void
serve(struct worker *w, const struct options *o)
{
	const struct timeval tick = {0, (suseconds_t)TICK_MILLISECONDS * 1000};
	struct event *signals = event_new(w->base, w->signals, EV_READ | EV_PERSIST, on_signal, w);
	struct event *ticks = event_new(w->base, -1, EV_PERSIST, on_tick, w);

	event_add(signals, NULL);
	event_add(ticks, &tick);
	w->master = link_new(w->base, w->link_fd, MESSAGE_MOST, on_line, w);
	words_add(&w->news, "suuu", "hello", (uint64_t)PROTOCOL_VERSION,
	          slots_within(o->slots, o->memory), o->memory);
	send_news(w);
	event_base_dispatch(w->base);

	end_children(NULL, NULL);
	while (w->slots != NULL) {
		struct slot *s = w->slots;

		w->slots = s->next;
		slot_end(s, SIGKILL, &(struct rusage){0}, &w->news);
	}
	link_free(w->master);
	event_free(ticks);
	event_free(signals);
}

static int
run(struct options *o, struct error *e)
{
	struct worker w = {.options = options_new(), .error = e};

	if (o->operands.count != 1)
		return fail(e, FAULT_USAGE,
		            "give the master's address: the path of a socket, or - if that is "
		            "standard input");
	if ((w.signals = catch_signals(e)) < 0 ||
	    (w.link_fd = link_connect(o->operands.items[0], e)) < 0)
		return -1;
	if ((w.base = event_base_new()) == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	adopt_orphans();
	/* A worker that is stopped must wake to see that its master has gone. */
	end_with_parent(SIGCONT);
	serve(&w, o);
	end_with_parent(0);
	event_base_free(w.base);
	options_free(&w.options);
	buffer_free(&w.news);
	free(w.job);
	if (w.caught != 0)
		die_of(w.caught);
	return w.result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    WORKER,
	    "[-j N] [-S SIZE] ADDRESS",
	    "Run the attempts that a master hands out. mr-master starts one itself.",
	    "socat - UNIX-LISTEN:m.sock & mr-worker m.sock",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
