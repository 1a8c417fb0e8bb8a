/* session.c - obey one master, for as long as the connection lasts. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "os/signals.h"
#include "state.h"
#include "task/tracing.h"

enum { TICKS_PER_HEARTBEAT = 3 };

static void
flush_outbox(struct worker *w)
{
	async_conn_send(w->master, buffer_bytes(&w->outbox));
	w->outbox.size = 0;
}

void
worker_give_up(struct worker *w, const struct error *e)
{
	if (w->result < 0)
		return;
	async_conn_write_line(w->master, "ss", "unfit", e->text);
	*w->error = *e;
	w->result = blame(w->error, FAULT_SYSTEM);
	event_base_loopbreak(w->base);
}

int
worker_compile_plan(struct worker *w, struct error *e)
{
	if (w->is_compiled)
		return 0;
	if (w->job == NULL)
		return fail(e, FAULT_DATA, "work came before \"job\"");
	if (plan_compile(&w->plan, MASTER, e) < 0)
		return -1;
	w->is_compiled = true;
	if (is_clustered(&w->plan))
		w->key = format_string("%s" JOB_KEY_NAME, w->plan.resources.scratch.items[0]);
	return 0;
}

/* Its input is the pieces that have come for it, or the list of outputs, or the file named. */
static struct slot *
start_slot(struct worker *w, struct attempt *a, struct strings *paths, struct error *e)
{
	const bool fetches = w->key != NULL && a->assignment.id.phase == PHASE_REDUCE;
	int list[2] = {-1, -1};
	struct slot *s;

	if (w->dialled != NULL)
		remote_worker_relocate(w, a, paths);
	if (w->pieces.size > 0) {
		strings_adopt(paths, format_string("%s" PIECES_ENDING, a->assignment.work));
		a->assignment.input = paths->items[paths->count - 1];
		if (write_file(a->assignment.input, buffer_bytes(&w->pieces), e) < 0)
			return NULL;
	}
	if (fetches && open_socket_pair(list, e) < 0)
		return NULL;
	a->assignment.input = fetches ? w->outputs.path : a->assignment.input;
	if ((s = slot_start(*a, w->base, async_conn_fd(w->master), list[1], e)) != NULL) {
		s->next = w->slots;
		w->slots = s;
	}
	close_fd(&list[1]);
	if (s != NULL && fetches)
		outputs_follow(w, s, list[0]);
	else
		close_fd(&list[0]);
	return s;
}

static int
start_attempt(struct worker *w, struct tsv_line *line, struct error *e)
{
	struct attempt a = {&w->plan, &w->watch, w->job, assignment_read(line),
	                    .signals = w->signals};
	struct strings paths = {0};

	if (line->bad || w->job == NULL || (w->dialled != NULL && w->key == NULL))
		return fail(e, FAULT_DATA, "a malformed \"run\", or one before \"job\"");
	if (worker_compile_plan(w, e) < 0)
		return -1;
	if (w->key != NULL && a.assignment.id.phase == PHASE_REDUCE && w->outputs.path == NULL)
		return fail(e, FAULT_DATA, "a reducer came before \"await\"");
	a.assignment.key = w->key;
	a.assignment.token = w->job;
	a.is_traced = is_traced(&w->plan, a.assignment.id.phase);
	a.why_untraced = w->why_untraced;
	if (start_slot(w, &a, &paths, e) == NULL) {
		outcome_write(
		    &(struct outcome){a.assignment.id, ENDED_FAILED, e->fault, e->text, ""},
		    &w->outbox);
		flush_outbox(w);
	}
	buffer_free(&w->pieces);
	strings_free(&paths);
	return 0;
}

static int
check_earlier_work(struct worker *w, struct tsv_line *line, struct error *e)
{
	const char *attempt = tsv_take(line);
	const struct bytes text = tsv_take_bytes(line);

	async_conn_write_line(w->master, "ssxs", "checked", attempt, hash_bytes(text, 0),
	                      check_dependencies(&w->plan, &w->watch, text, e) < 0 ? e->text : "");
	return 0;
}

int
take_version(struct tsv_line *line, struct error *e)
{
	if (tsv_take_number(line, UINT32_MAX) != PROTOCOL_VERSION)
		return fail(e, FAULT_DATA, "this worker speaks only version %d of the protocol",
		            PROTOCOL_VERSION);
	return 0;
}

static int
take_job(struct worker *w, struct tsv_line *line, struct error *e)
{
	if (take_version(line, e) < 0)
		return -1;
	line->bad |= w->job != NULL;
	free(w->job);
	w->job = copy_string(tsv_take(line));
	return 0;
}

static int
take_option(struct worker *w, struct tsv_line *line, struct error *e)
{
	const char *name = tsv_take(line);
	int taken;

	if ((line->bad |= w->is_compiled))
		return 0;
	taken = job_set(&w->plan, &w->watch, name, line->rest != NULL ? tsv_take(line) : "", e);
	return taken == 0 ? fail(e, FAULT_USAGE, "unknown option --%s", SHOW(name)) : MIN(taken, 0);
}

static int
obey(struct worker *w, const char *verb, struct tsv_line *line, struct error *e)
{
	static const char *const verbs[] = {"run",   "job",  "option", "cluster", "split",
	                                    "offer", "pool", "open",   "close",   "check"};
	static int (*const actions[])(struct worker *, struct tsv_line *, struct error *) = {
	    start_attempt,     take_job,          take_option,     remote_worker_open,
	    local_input_split, local_input_offer, node_agent_join, node_agent_open,
	    node_agent_close,  check_earlier_work};
	const size_t chosen = find_choice(verb, verbs, LENGTH(verbs));

	if (chosen < LENGTH(verbs))
		return actions[chosen](w, line, e);
	if (strcmp(verb, "output") == 0 || strcmp(verb, "count") == 0 || strcmp(verb, "await") == 0)
		return outputs_receive(w, verb, line, e);
	if (strcmp(verb, "error") == 0)
		return fail(e, FAULT_DATA, "%s", SHOW((tsv_take(line), tsv_take(line))));
	if (strcmp(verb, "piece") == 0 && line->rest != NULL) {
		buffer_printf(&w->pieces, "%s\n", line->rest);
	} else if (strcmp(verb, "kill") == 0) {
		const struct attempt_id id = take_attempt(line);

		for (struct slot *s = w->slots; s != NULL; s = s->next)
			if (same_attempt(s->id, id))
				slot_kill(s);
	} else if (strcmp(verb, "bye") == 0) {
		w->remote.keeps &= tsv_take_number(line, 1) > 0;
		w->dismissed = true;
	} else {
		line->bad = true;
	}
	return 0;
}

static void
on_line(struct tsv_line *line, void *worker)
{
	struct worker *w = worker;
	struct error e;

	if (line != NULL && w->result == 0 && !w->dismissed) {
		const char *verb = tsv_take(line);
		int result = obey(w, verb, line, &e);

		if (result == 0 && line->bad)
			result = fail(&e, FAULT_DATA, "\"%s\" is malformed, unknown or out of turn",
			              SHOW(verb));
		if (result < 0) {
			fail_at(&e, "from the master");
			worker_give_up(w, &e);
		}
	}
	if (line == NULL || w->dismissed)
		event_base_loopbreak(w->base);
}

static bool
is_ours(pid_t pid, void *worker)
{
	const struct worker *w = worker;

	for (const struct slot *s = w->slots; s != NULL; s = s->next)
		if (s->guard == pid)
			return true;
	return remote_worker_owns(&w->remote, pid);
}

static void
end_slot(struct worker *w, struct slot *s, int status, const struct rusage *usage)
{
	struct buffer ended = {0};
	const bool done = slot_end(s, status, usage, &ended);

	if (s->stats->needs_no_tracer && w->why_untraced == NULL)
		w->why_untraced = copy_string(s->stats->failure.text);
	if (w->dialled != NULL)
		remote_worker_report(s, done, &w->outbox);
	buffer_add(&w->outbox, buffer_bytes(&ended));
	buffer_free(&ended);
	slot_free(s);
}

static void
reap(struct worker *w)
{
	struct rusage usage;
	int status;

	for (struct slot **place = &w->slots, *s; (s = *place) != NULL;) {
		if (wait4(s->guard, &status, WNOHANG, &usage) <= 0) {
			place = &s->next;
			continue;
		}
		*place = s->next;
		/* A guard that was killed has left its processes to us. */
		if (!WIFEXITED(status))
			end_children(is_ours, w);
		end_slot(w, s, status, &usage);
	}
	flush_outbox(w);
	remote_worker_reap(w);
	if (w->is_node_agent)
		node_agent_reap(w);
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
		slot_watch(s, w->plan.faults.timeout, &w->outbox);
	if (++w->ticks % TICKS_PER_HEARTBEAT == 0 && w->outbox.size == 0)
		tsv_add(&w->outbox, "s", "alive");
	flush_outbox(w);
	outputs_feed(w);
	node_agent_watch(w);
	if (w->remote.pieces != NULL)
		async_conn_pause(w->remote.pieces, async_conn_is_congested(w->master));
}

static void
say_hello(struct worker *w)
{
	const struct options *o = w->own;
	const bool is_far = w->dialled != NULL;
	const uint64_t memory =
	    is_far ? o->plan.resources.memory - cluster_overhead(o->plan.resources.memory)
	           : o->plan.resources.memory;

	tsv_add(&w->outbox, "suuu+", "hello", (uint64_t)PROTOCOL_VERSION,
	        slots_within(o->plan.resources.slots, memory, is_far), memory);
	tsv_add(&w->outbox, is_far ? "ssuuu" : "", w->name, w->dialled,
	        o->plan.resources.phase_slots[PHASE_MAP],
	        o->plan.resources.phase_slots[PHASE_REDUCE], o->node);
	flush_outbox(w);
}

void
worker_serve(struct worker *w, struct connection c)
{
	const struct timeval tick = {0, (suseconds_t)TICK_MILLISECONDS * 1000};
	struct event *signals = event_new(w->base, w->signals, EV_READ | EV_PERSIST, on_signal, w);
	struct event *ticks = event_new(w->base, -1, EV_PERSIST, on_tick, w);

	event_add(signals, NULL);
	event_add(ticks, &tick);
	w->plan = plan_new();
	w->master = async_conn_new(w->base, c, MESSAGE_MOST, on_line, w);
	say_hello(w);
	event_base_dispatch(w->base);

	node_agent_dismiss(w);
	end_children(NULL, NULL);
	for (struct slot *s; (s = w->slots) != NULL;) {
		w->slots = s->next;
		end_slot(w, s, SIGKILL, &(struct rusage){0});
	}
	outputs_close(&w->outputs);
	remote_worker_close(w);
	async_conn_free(w->master);
	event_free(ticks);
	event_free(signals);
	plan_free(&w->plan);
	watch_free(&w->watch);
	buffer_free(&w->outbox);
	buffer_free(&w->pieces);
	free(w->job);
	free(w->key);
	free(w->why_untraced);
}
