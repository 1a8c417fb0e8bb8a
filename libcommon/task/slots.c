#include "task/slots.h"

#include <stdlib.h>

#include "base/memory.h"

/* A runner that has no work gives its memory back after this long. */
enum { IDLE_TICKS = 20 };

struct slot {
	struct slot *next;
	struct slots *all;
	struct runner *runner;
	struct event *ended, *logged; /* NULL while it is idle */
	void *attached;
	uint64_t idle_ticks;
};

static struct outcome
finish(struct slot *s)
{
	struct outcome outcome;

	event_free(s->ended);
	event_free(s->logged);
	if (s->attached != NULL)
		s->all->detach(s->attached);
	*s = (struct slot){s->next, s->all, s->runner};
	outcome = runner_finish(s->runner);
	if (s->all->on_end != NULL)
		s->all->on_end(runner_assignment(s->runner), outcome.kind == ENDED_DONE,
		               s->all->context);
	return outcome;
}

/* Guards hold copies of our descriptors, so one must leave the event loop before it is closed. */
static void
on_ended(evutil_socket_t fd, short what, void *slot)
{
	struct slot *s = slot;

	(void)fd, (void)what;
	if (runner_has_ended(s->runner))
		s->all->report(s->all->context,
		               MESSAGE(from_worker, FROM_WORKER_ENDED, .ended = finish(s)));
	else
		event_add(s->ended, NULL);
}

static void
on_logged(evutil_socket_t fd, short what, void *slot)
{
	struct slot *s = slot;

	(void)fd, (void)what;
	if (!runner_read_log(s->runner))
		event_del(s->logged);
}

static struct slot *
idle_slot(struct slots *all)
{
	struct slot **at = &all->first;

	while (*at != NULL && (*at)->ended != NULL)
		at = &(*at)->next;
	if (*at == NULL) {
		*at = allocate(1, sizeof **at);
		**at = (struct slot){NULL, all, runner_new(all->job)};
	}
	return *at;
}

int
slots_start(struct slots *all, const struct assignment *a, struct bytes pieces, int input,
            void *attached, struct error *e)
{
	struct slot *s = idle_slot(all);

	runner_set_pieces(s->runner, pieces);
	if (runner_start(s->runner, a, input, e) < 0)
		return -1;
	s->attached = attached;
	s->ended = event_new(all->base, runner_fd(s->runner), EV_READ, on_ended, s);
	s->logged =
	    event_new(all->base, runner_log_fd(s->runner), EV_READ | EV_PERSIST, on_logged, s);
	event_add(s->ended, NULL);
	event_add(s->logged, NULL);
	return 0;
}

void
slots_kill(struct slots *all, struct attempt_id id)
{
	for (struct slot *s = all->first; s != NULL; s = s->next)
		if (s->ended != NULL && same_attempt(runner_assignment(s->runner)->id, id))
			runner_kill(s->runner);
}

void
slots_tick(struct slots *all)
{
	for (struct slot *s = all->first; s != NULL; s = s->next) {
		struct attempt_progress progress;

		if (s->ended == NULL && ++s->idle_ticks == IDLE_TICKS)
			runner_stop(s->runner);
		if (s->ended != NULL && runner_tick(s->runner, &progress)) {
			all->report(all->context, MESSAGE(from_worker, FROM_WORKER_PROGRESS,
			                                  .progress = progress));
			counters_free(&progress.counters);
		}
	}
}

void
slots_close(struct slots *all)
{
	for (struct slot *s; (s = all->first) != NULL; free(s)) {
		all->first = s->next;
		if (s->ended != NULL)
			event_del(s->ended);
		runner_stop(s->runner);
		if (s->ended != NULL)
			finish(s);
		runner_free(s->runner);
	}
}
