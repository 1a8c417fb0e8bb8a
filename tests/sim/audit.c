/* audit.c - follow the events and the orders, and check the scheduler's promises at each. */
#include <inttypes.h>
#include <unistd.h>

#include "world.h"

enum { SECONDS_MOST = 20000 };

static void
require(const struct world *w, bool holds, struct attempt_id id, const char *otherwise)
{
	if (holds)
		return;
	fflush(stdout);
	fprintf(stderr, "seed %" PRIu64 " at %.1f: %s: %s\nreplay: sim -v %s%" PRIu64 "\n", w->seed,
	        w->now, attempt_name(id).text, otherwise, w->lies ? "-l " : "", w->seed);
	_exit(1);
}

struct attempt *
find_attempt(struct world *w, struct attempt_id id)
{
	struct attempt *a = w->attempts;

	while (a != NULL && !same_attempt(a->action.attempt, id))
		a = a->next;
	require(w, a != NULL, id, "it was never started");
	return a;
}

/* The attempts of a task that the scheduler has hopes of. */
static uint32_t
count_hopeful(struct world *w, struct attempt_id id)
{
	uint32_t count = 0;

	for (struct attempt *a = w->attempts; a != NULL; a = a->next)
		count += a->open && !a->killed && task_of(w, a->action.attempt) == task_of(w, id);
	return count;
}

static uint32_t
slots_taken(const struct world *w, uint32_t worker)
{
	uint32_t taken = 0;

	for (const struct attempt *a = w->attempts; a != NULL; a = a->next)
		taken += a->open && a->action.worker == worker ? a->action.slots : 0;
	return taken;
}

static bool
is_settled(const struct world *w, enum phase phase)
{
	for (uint32_t i = 0; i < w->counts[phase]; i++)
		if (w->tasks[phase][i].committed == NULL && !w->tasks[phase][i].abandoned)
			return false;
	return w->input_ended;
}

static bool
too_many_are_hopeless(const struct world *w, enum phase phase)
{
	uint32_t hopeless = 0;

	for (uint32_t i = 0; i < w->counts[phase]; i++)
		hopeless += w->tasks[phase][i].nature == HOPELESS;
	return 100.0 * hopeless > w->policy.max_failed[phase] * w->counts[phase];
}

void
audit_event(struct world *w, const struct sched_event *event)
{
	static const char *const names[] = {
	    "map added", "input ended", "worker joined", "worker lost", "worker resized",
	    "limited",   "evicted",     "held",          "progress",    "succeeded",
	    "adopted",   "failed",      "killed",        "output lost", "input lost"};
	struct attempt *a = event->kind >= EVENT_PROGRESS ? find_attempt(w, event->attempt) : NULL;

	if (w->verbose)
		printf("%8.1f > %s %s, worker %" PRIu32 "\n", w->now, names[event->kind],
		       a != NULL ? attempt_name(event->attempt).text : "-",
		       a != NULL ? a->action.worker : event->worker);
	if (event->kind == EVENT_WORKER_JOINED || event->kind == EVENT_WORKER_LOST) {
		w->workers[event->worker].believed = event->kind == EVENT_WORKER_JOINED;
		for (struct attempt *other = w->attempts; other != NULL; other = other->next)
			other->open &= w->workers[other->action.worker].believed;
	} else if (a != NULL && event->kind != EVENT_PROGRESS && event->kind != EVENT_OUTPUT_LOST) {
		const bool counts = a->open && !a->killed;

		tallies[STALE_MESSAGES] += !a->open;
		a->heard_good |=
		    counts && (event->kind == EVENT_SUCCEEDED || event->kind == EVENT_ADOPTED);
		task_of(w, event->attempt)->failures +=
		    counts && event->kind == EVENT_FAILED && event->fault != FAULT_MEMORY;
		if (counts && event->kind == EVENT_FAILED)
			task_of(w, event->attempt)->failed_on =
			    event->fault == FAULT_COMMAND ? a->action.worker + 1 : 0;
		a->open = false;
	}
}

static bool
is_staffed(const struct world *w, uint32_t host)
{
	for (uint32_t i = 0; i < w->worker_count; i++)
		if (w->workers[i].believed && (host == 0 || w->workers[i].host == host))
			return true;
	return false;
}

static void
audit_place(struct world *w, const struct sched_action *action)
{
	const struct attempt_id id = action->attempt;
	const struct worker *chosen = &w->workers[action->worker];
	const struct task *task = task_of(w, id);
	uint32_t of_phase = 0, usable = 0;

	for (const struct attempt *a = w->attempts; a != NULL; a = a->next)
		of_phase += a->open && a->action.worker == action->worker &&
		            a->action.attempt.phase == id.phase;
	for (uint32_t i = 0; i < w->worker_count; i++)
		usable += w->workers[i].believed && !w->workers[i].blacklisted;
	require(w, of_phase < chosen->most[id.phase], id, "its worker has enough of its phase");
	require(w, !chosen->blacklisted || usable == 0, id, "its worker is barred");
	require(w, task->failed_on != action->worker + 1 || usable <= 4, id,
	        "it has just failed on that worker");
	require(w, task->host <= 1 || is_staffed(w, task->host), id, "nobody can serve its input");
	require(w, (action->locality == LOCALITY_HOST) == (task->host == chosen->host), id,
	        "its locality is miscounted");
	tallies[LOCAL_MAPS] += action->locality == LOCALITY_HOST;
}

static void
audit_start(struct world *w, const struct sched_action *action)
{
	const struct attempt_id id = action->attempt;
	const uint32_t others = count_hopeful(w, id);
	const bool is_early = id.phase == PHASE_REDUCE && !is_settled(w, PHASE_MAP);
	struct task *task = task_of(w, id);

	require(w, id.number == task->started++, id, "its number is not the next");
	require(w, task->committed == NULL && !task->abandoned, id, "its task is over");
	require(w, !is_early || (w->policy.shuffles && w->policy.slow_start < 100), id,
	        "a map is unfinished");
	audit_place(w, action);
	tallies[EARLY_REDUCERS] += is_early;
	require(w, w->workers[action->worker].believed, id, "its worker is not there");
	require(w,
	        action->slots > 0 && slots_taken(w, action->worker) + action->slots <=
	                                 w->workers[action->worker].slots,
	        id, "its worker has no room");
	require(w, others <= w->policy.speculation[id.phase], id, "a backup too many");
	require(w, others == 0 || task->failures < w->policy.attempts[id.phase], id,
	        "a backup of a task that has used up its attempts");
	require(w, !action->skipping || (w->policy.skip_bad[id.phase] && task->failures > 0), id,
	        "it looks for bad records, with no cause");
	for (uint32_t i = 0; others > 0 && i < w->counts[id.phase]; i++)
		require(w, w->tasks[id.phase][i].started > 0, id, "a backup while a task waits");
	tallies[BACKUPS] += others;
}

static void
audit_verdict(struct world *w, const struct sched_action *action)
{
	const struct attempt_id id = action->attempt;
	struct attempt *a = find_attempt(w, id);
	struct task *task = task_of(w, id);

	if (action->kind == ACTION_KILL) {
		require(w, a->open && !a->killed, id, "it is killed, but is not running");
		a->killed = true;
		tallies[COPIERS_KILLED] +=
		    id.phase == PHASE_REDUCE && !a->has_copied && task->committed == NULL;
	} else if (action->kind == ACTION_REVOKE) {
		require(w, task->committed == a, id, "it is revoked, but is not the commit");
		task->committed = NULL;
		tallies[id.phase == PHASE_MAP ? MAPS_REVOKED : REDUCERS_REVOKED]++;
	} else if (action->kind == ACTION_ABANDON) {
		require(w, task->nature == HOPELESS && !task->abandoned, id, "wrongly given up");
		task->abandoned = true;
		tallies[ABANDONED]++;
	} else {
		require(w, !a->open && !a->settled, id, "it is judged early, or twice");
		require(w, a->heard_good == (action->kind == ACTION_COMMIT), id, "it is misjudged");
		require(w, !a->heard_good || task->committed == NULL, id, "a second commit");
		task->committed = a->heard_good ? a : task->committed;
		a->settled = true;
	}
}

void
audit_action(struct world *w, const struct sched_action *action)
{
	static const char *const names[] = {"start",   "kill", "commit", "discard", "revoke",
	                                    "abandon", "bar",  "finish", "fail"};
	const bool must_fail =
	    too_many_are_hopeless(w, PHASE_MAP) || too_many_are_hopeless(w, PHASE_REDUCE);

	if (w->verbose)
		printf("%8.1f < %s %s\n", w->now, names[action->kind],
		       attempt_name(action->attempt).text);
	require(w, !w->over, action->attempt, "an order after the last");
	if (action->kind == ACTION_START) {
		audit_start(w, action);
	} else if (action->kind == ACTION_BLACKLIST) {
		w->workers[action->worker].blacklisted = true;
		tallies[BLACKLISTED]++;
	} else if (action->kind == ACTION_FINISH) {
		require(w, is_settled(w, PHASE_MAP) && is_settled(w, PHASE_REDUCE) && !must_fail,
		        action->attempt, "the job ends with work undone");
		tallies[FINISHED]++;
	} else if (action->kind == ACTION_FAIL) {
		require(w, must_fail, action->attempt, "the job fails, though it could finish");
		tallies[FAILED]++;
	} else {
		audit_verdict(w, action);
	}
	w->over = action->kind == ACTION_FINISH || action->kind == ACTION_FAIL;
}

static void
audit_versions(struct world *w, const struct attempt *reducer)
{
	for (uint32_t i = 0; reducer != NULL && i < w->counts[PHASE_MAP]; i++) {
		const struct task *map = &w->tasks[PHASE_MAP][i];
		const struct attempt *read = reducer->input[i];

		require(w,
		        map->committed == NULL
		            ? !map->abandoned || read == NULL
		            : read != NULL && read->version == map->committed->version,
		        reducer->action.attempt,
		        "it was made from another version of a map's output");
	}
}

void
audit_rest(struct world *w)
{
	const struct attempt_id job = {0};
	bool can_work = is_staffed(w, 0), is_working = false;

	for (uint32_t i = 0; i < w->counts[PHASE_REDUCE]; i++)
		audit_versions(w, w->tasks[PHASE_REDUCE][i].committed);
	if (w->over)
		return;
	for (struct attempt *a = w->attempts; a != NULL; a = a->next) {
		const struct task *task = task_of(w, a->action.attempt);

		is_working |= a->open;
		require(w, a->open || a->settled, a->action.attempt, "it has ended, unjudged");
		require(w, !a->open || a->killed || (task->committed == NULL && !task->abandoned),
		        a->action.attempt, "it runs on, though its task is over");
	}
	for (uint32_t i = 0; i < w->counts[PHASE_MAP]; i++)
		can_work &= is_staffed(w, w->tasks[PHASE_MAP][i].host);
	require(w, is_working || !can_work || !w->input_ended, job, "the job is stuck");
	require(w, w->now < SECONDS_MOST, job, "the job does not end");
}
