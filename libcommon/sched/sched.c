#include "sched/sched.h"

#include <stdlib.h>

#include "base/memory.h"
#include "sched/state.h"

/* A task that takes its worker or its own output down each time must not go on for ever. */
enum { SETBACKS_MOST = 32, FAILURES_BEFORE_SKIPPING = 2 };

struct sched *
sched_new(const struct sched_policy *policy)
{
	struct sched *s = allocate(1, sizeof *s);

	s->policy = *policy;
	return s;
}

void
sched_free(struct sched *s)
{
	if (s == NULL)
		return;
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
		free(s->phases[phase].tasks);
		free(s->phases[phase].retries);
	}
	free(s->workers);
	free(s->running);
	free(s->orders);
	free(s);
}

static void
issue(struct sched *s, enum order_kind kind, struct attempt_id id, uint32_t worker)
{
	struct sched_order order = {kind, id, worker};

	if (!s->over)
		APPEND(s->orders, s->order_count, order);
	s->over |= kind == ORDER_FINISH || kind == ORDER_FAIL;
}

static void
add_task(struct phase_state *p, uint64_t size)
{
	struct task task = {.size = size};

	APPEND(p->tasks, p->count, task);
	p->size += size + 1;
}

/* Every change of state is made here, which keeps the counts and the queue true. */
static void
set_state(struct sched *s, struct attempt_id id, enum task_state state)
{
	struct phase_state *p = &s->phases[id.phase];
	struct task *task = task_of(s, id);
	bool was_finished = task->state >= TASK_DONE, is_finished = state >= TASK_DONE;

	p->done += (uint32_t)((state == TASK_DONE) - (task->state == TASK_DONE));
	p->abandoned += (uint32_t)((state == TASK_ABANDONED) - (task->state == TASK_ABANDONED));
	p->finished_size += (uint64_t)(is_finished - was_finished) * (task->size + 1);
	task->state = (uint8_t)state;
	if (state == TASK_WAITING)
		APPEND(p->retries, p->retry_count, id.task);
}

static void
kill_attempts(struct sched *s, struct attempt_id of_task)
{
	for (size_t i = 0; i < s->running_count; i++) {
		struct running *r = &s->running[i];

		if (r->id.phase == of_task.phase && r->id.task == of_task.task && !r->doomed) {
			r->doomed = true;
			task_of(s, r->id)->running--;
			issue(s, ORDER_KILL, r->id, r->worker);
		}
	}
}

static void
revoke_commit(struct sched *s, struct attempt_id id)
{
	id.number = task_of(s, id)->committed;
	issue(s, ORDER_REVOKE, id, 0);
	set_state(s, id, TASK_WAITING);
}

/* A map's output has changed, so what was made from the old one cannot be mixed with the new. */
static void
redo_reducers(struct sched *s)
{
	for (uint32_t i = 0; i < s->phases[PHASE_REDUCE].fresh; i++) {
		struct attempt_id id = {PHASE_REDUCE, i};

		if (task_of(s, id)->state == TASK_DONE) {
			revoke_commit(s, id);
		} else if (task_of(s, id)->state == TASK_RUNNING) {
			kill_attempts(s, id);
			set_state(s, id, TASK_WAITING);
		}
	}
}

static void
check_abandoned(struct sched *s, enum phase phase)
{
	const struct phase_state *p = &s->phases[phase];
	const double share = s->policy.max_failed[phase];

	/* Until the input has ended, the number of tasks is not known. */
	if (p->abandoned > 0 && (share == 0 || s->input_ended) &&
	    100.0 * p->abandoned > share * (double)p->count)
		issue(s, ORDER_FAIL, p->last_abandoned, 0);
}

static void
abandon(struct sched *s, struct attempt_id id)
{
	kill_attempts(s, id);
	set_state(s, id, TASK_ABANDONED);
	s->phases[id.phase].last_abandoned = id;
	if (s->policy.max_failed[id.phase] > 0)
		issue(s, ORDER_ABANDON, id, 0);
	check_abandoned(s, id.phase);
	if (task_of(s, id)->was_read)
		redo_reducers(s);
}

static void
retry_unless_running(struct sched *s, struct attempt_id id)
{
	if (task_of(s, id)->running == 0)
		set_state(s, id, TASK_WAITING);
}

static void
note_setback(struct sched *s, struct attempt_id id)
{
	if (++task_of(s, id)->setbacks > SETBACKS_MOST)
		issue(s, ORDER_FAIL, id, 0);
}

static void
succeed(struct sched *s, const struct running *r, const struct sched_event *event, double now)
{
	struct phase_state *p = &s->phases[r->id.phase];
	struct task *task = task_of(s, r->id);

	kill_attempts(s, r->id);
	if (task->was_read && task->digest != event->digest)
		redo_reducers(s);
	task->digest = event->digest;
	task->committed = r->id.number;
	set_state(s, r->id, TASK_DONE);
	issue(s, ORDER_COMMIT, r->id, r->worker);
	if (event->kind == EVENT_ADOPTED)
		return;
	p->shortest = p->timed++ == 0 ? now - r->started : MIN(p->shortest, now - r->started);
	p->timed_seconds += now - r->started;
	p->timed_size += (double)r->size;
}

/* Count a failure against its task, and say whether another attempt is worth making. */
static bool
count_failure(struct sched *s, const struct running *r, enum fault fault)
{
	struct task *task = task_of(s, r->id);
	const uint32_t before_skipping =
	    MIN(FAILURES_BEFORE_SKIPPING, s->policy.attempts[r->id.phase]);

	/* So the longest record depends on the memory alone, and not on the slots. */
	if (fault == FAULT_MEMORY) {
		task->wide = true;
		return r->slots < s->workers[r->worker].slots;
	}
	task->failures++;
	task->skipping |= fault == FAULT_DATA || task->failures >= before_skipping;
	/* However few attempts are allowed, no task is given up with its records unsearched. */
	if (s->policy.skip_bad[r->id.phase] && !r->skipping)
		return true;
	return fault != FAULT_DATA &&
	       (task->failures < s->policy.attempts[r->id.phase] || task->running > 0);
}

static void
handle_failure(struct sched *s, const struct running *r, enum fault fault)
{
	if (fault == FAULT_UNRUNNABLE || fault == FAULT_USAGE)
		issue(s, ORDER_FAIL, r->id, 0);
	else if (count_failure(s, r, fault))
		retry_unless_running(s, r->id);
	else
		abandon(s, r->id);
}

static void
end_attempt(struct sched *s, struct running *found, const struct sched_event *event, double now)
{
	const struct running r = *found;
	const bool good = event->kind == EVENT_SUCCEEDED || event->kind == EVENT_ADOPTED;

	*found = s->running[--s->running_count];
	s->workers[r.worker].taken -= r.slots;
	if (!r.doomed) {
		task_of(s, r.id)->running--;
		if (good) {
			succeed(s, &r, event, now);
			return;
		}
		if (event->kind == EVENT_FAILED) {
			handle_failure(s, &r, event->fault);
		} else {
			/* A reducer that lost its input is bounded by the setbacks of the maps. */
			if (event->kind != EVENT_INPUT_LOST)
				note_setback(s, r.id);
			retry_unless_running(s, r.id);
		}
	}
	issue(s, ORDER_DISCARD, r.id, r.worker);
}

static void
lose_output(struct sched *s, struct attempt_id id)
{
	struct task *task =
	    id.phase == PHASE_MAP && id.task < s->phases[PHASE_MAP].count ? task_of(s, id) : NULL;

	if (task == NULL || task->state != TASK_DONE || task->committed != id.number)
		return;
	task->was_read = true;
	note_setback(s, id);
	revoke_commit(s, id);
}

static void
lose_worker(struct sched *s, uint32_t worker, double now)
{
	const struct sched_event killed = {EVENT_KILLED};

	for (size_t i = s->running_count; i-- > 0;)
		if (s->running[i].worker == worker)
			end_attempt(s, &s->running[i], &killed, now);
	if (worker < s->worker_count)
		s->workers[worker].slots = 0;
}

static void
tell_of_attempt(struct sched *s, const struct sched_event *event, double now)
{
	struct running *r = s->running, *end = r + s->running_count;

	while (r < end && !same_attempt(r->id, event->attempt))
		r++;
	if (r == end)
		return;
	if (event->kind != EVENT_PROGRESS) {
		end_attempt(s, r, event, now);
		return;
	}
	r->advanced = now;
	r->fraction = event->fraction;
	r->size = MAX(r->size, event->size);
}

void
sched_tell(struct sched *s, const struct sched_event *event, double now)
{
	const struct worker absent = {0};

	switch (event->kind) {
	case EVENT_MAP_ADDED:
		add_task(&s->phases[PHASE_MAP], event->size);
		break;
	case EVENT_INPUT_ENDED:
		s->input_ended = true;
		while (s->phases[PHASE_REDUCE].count < event->count)
			add_task(&s->phases[PHASE_REDUCE], 0);
		check_abandoned(s, PHASE_MAP);
		break;
	case EVENT_WORKER_JOINED:
		while (s->worker_count <= event->worker)
			APPEND(s->workers, s->worker_count, absent);
		s->workers[event->worker].slots = event->count;
		break;
	case EVENT_WORKER_LOST:
		lose_worker(s, event->worker, now);
		break;
	case EVENT_OUTPUT_LOST:
		lose_output(s, event->attempt);
		break;
	default:
		if (s->running_count > 0)
			tell_of_attempt(s, event, now);
	}
}

static bool
is_finished(const struct sched *s, enum phase phase)
{
	return s->input_ended &&
	       s->phases[phase].done + s->phases[phase].abandoned == s->phases[phase].count;
}

/* Few reducers share all the slots between them, unless some must stay idle for backups. */
static uint32_t
slots_for(const struct sched *s, struct attempt_id id, const struct worker *w)
{
	if (task_of(s, id)->wide)
		return w->slots;
	if (id.phase == PHASE_REDUCE && !s->policy.speculation[PHASE_REDUCE])
		return (uint32_t)MAX(w->slots / s->phases[PHASE_REDUCE].count, 1);
	return 1;
}

static bool
start(struct sched *s, struct attempt_id id, double now, struct sched_order *order)
{
	struct task *task = task_of(s, id);
	struct running r = {.started = now, .advanced = now, .size = task->size};

	for (;; r.worker++) {
		if (r.worker == s->worker_count)
			return false;
		r.slots = slots_for(s, id, &s->workers[r.worker]);
		if (r.slots > 0 &&
		    s->workers[r.worker].taken + r.slots <= s->workers[r.worker].slots)
			break;
	}
	r.id = (struct attempt_id){id.phase, id.task, task->attempts++};
	r.skipping = s->policy.skip_bad[id.phase] && task->skipping;
	APPEND(s->running, s->running_count, r);
	s->workers[r.worker].taken += r.slots;
	task->running++;
	set_state(s, id, TASK_RUNNING);
	*order = (struct sched_order){ORDER_START, r.id, r.worker, r.slots, r.skipping};
	return true;
}

/* Retries go first, so that a job that is going to fail does so soon. */
static bool
start_next(struct sched *s, enum phase phase, double now, struct sched_order *order)
{
	struct phase_state *p = &s->phases[phase];
	const struct running *straggler;

	if (p->retry_first < p->retry_count) {
		if (!start(s, (struct attempt_id){phase, p->retries[p->retry_first]}, now, order))
			return false;
		if (++p->retry_first == p->retry_count)
			p->retry_first = p->retry_count = 0;
		return true;
	}
	if (p->fresh < p->count)
		return start(s, (struct attempt_id){phase, (uint32_t)p->fresh}, now, order) &&
		       ++p->fresh > 0;
	straggler =
	    s->input_ended && s->policy.speculation[phase] ? find_straggler(s, phase, now) : NULL;
	return straggler != NULL && start(s, straggler->id, now, order);
}

bool
sched_next(struct sched *s, double now, struct sched_order *order)
{
	if (is_finished(s, PHASE_MAP) && is_finished(s, PHASE_REDUCE))
		issue(s, ORDER_FINISH, (struct attempt_id){0}, 0);
	if (s->order_count == 0)
		return !s->over &&
		       start_next(s, is_finished(s, PHASE_MAP) ? PHASE_REDUCE : PHASE_MAP, now,
		                  order);
	*order = s->orders[s->order_first++];
	if (s->order_first == s->order_count)
		s->order_first = s->order_count = 0;
	return true;
}

struct sched_progress
sched_progress(const struct sched *s, enum phase phase)
{
	const struct phase_state *p = &s->phases[phase];
	struct sched_progress progress = {(uint32_t)p->count, p->done + p->abandoned};
	double size = (double)p->finished_size;

	for (size_t i = 0; i < s->running_count; i++) {
		const struct running *r = &s->running[i];

		if (r->id.phase == phase && !r->doomed) {
			progress.running++;
			size += r->fraction * (double)(task_of(s, r->id)->size + 1) /
			        task_of(s, r->id)->running;
		}
	}
	progress.fraction = p->size > 0 ? size / (double)p->size : 0;
	return progress;
}
