/* policies - simulate seeded pools under each policy. usage: policies SEEDS */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/tsv_line.h"
#include "sched/sharing.h"

enum { GROUPS = 4, JOBS = 8, SLOTS_MOST = 40, TASK_TICKS_MOST = 20, ERAS = 4, ERA_TICKS = 600 };
#define TICK 0.1

struct job {
	struct sharing_job sharing;
	size_t group;
	uint32_t ends[SLOTS_MOST]; /* the tick at which each attempt does, oldest first */
};

/* Demands change at the start of each era, and then stay. */
struct world {
	uint64_t seed, draws;
	uint32_t slots, free, tick, era_began;
	bool tasks_end;
	struct group_rule groups[GROUPS];
	struct sharing_rules rules;
	struct sharing sharing;
	struct job jobs[JOBS];
	bool was_served[GROUPS];
};

static uint64_t evictions, contested_eras, small_shares;

static uint32_t
draw(struct world *w, uint32_t below)
{
	return (uint32_t)(hash_number(++w->draws, w->seed) % below);
}

static void
check(const struct world *w, bool holds, const char *fault)
{
	if (!holds)
		errx(1, "seed %" PRIu64 ", tick %" PRIu32 ": %s", w->seed, w->tick, fault);
}

static double
held(const struct world *w, size_t group)
{
	double sum = 0;

	for (const struct job *j = w->jobs; j < w->jobs + JOBS; j++)
		sum += j->group == group ? j->sharing.held : 0;
	return sum;
}

/* What it wants, within its limit. */
static double
usable(const struct world *w, size_t group)
{
	double sum = 0;

	for (const struct job *j = w->jobs; j < w->jobs + JOBS; j++)
		sum += j->group == group ? j->sharing.demand : 0;
	return fmin(sum, fmax(floor(w->groups[group].limit * w->slots / 100), 1));
}

/* The reference: pour the slots out drop by drop, each to the group that has least for its weight.
 */
static void
pour(const struct world *w, double shares[GROUPS])
{
	const double drop = 1.0 / 256;
	double most[GROUPS], left = w->slots;

	for (size_t g = 0; g < GROUPS; g++)
		left -= shares[g] = fmin(w->groups[g].least, most[g] = usable(w, g));
	for (int drops = (int)(left / drop); drops > 0; drops--) {
		size_t best = GROUPS;

		for (size_t g = 0; g < GROUPS; g++)
			if (shares[g] < most[g] &&
			    (best == GROUPS || shares[g] / w->groups[g].weight <
			                           shares[best] / w->groups[best].weight))
				best = g;
		if (best < GROUPS)
			shares[best] += drop;
	}
}

static void
build(struct world *w)
{
	static char names[GROUPS][2] = {"a", "b", "c", "d"};
	const enum policy policy = (enum policy)(w->seed % 3);

	w->free = w->slots = 1 + draw(w, draw(w, 2) ? SLOTS_MOST : 4);
	w->rules = (struct sharing_rules){
	    policy, policy != POLICY_FIFO && draw(w, 2) ? (double)draw(w, 4) : -1, w->groups,
	    GROUPS};
	w->tasks_end = w->rules.preempt_seconds < 0 || draw(w, 2);
	w->sharing.rules = &w->rules;
	for (size_t g = 0; g < GROUPS; g++)
		w->groups[g] = (struct group_rule){
		    names[g], 1 + draw(w, 4),
		    policy == POLICY_FAIR ? draw(w, w->slots / GROUPS + 1) : 0,
		    policy == POLICY_CAPACITY && draw(w, 2) ? 25 + draw(w, 75) : 100};
	for (size_t i = 0; i < JOBS; i++) {
		struct job *j = &w->jobs[i];

		j->group = policy == POLICY_FIFO ? 0 : draw(w, GROUPS);
		j->sharing = (struct sharing_job){names[j->group], names[j->group],
		                                  (enum priority)draw(w, 5), i};
		sharing_join(&w->sharing, &j->sharing);
	}
}

static void
release(struct world *w, struct job *j, uint32_t attempt)
{
	memmove(j->ends + attempt, j->ends + attempt + 1,
	        (j->sharing.held - attempt - 1) * sizeof *j->ends);
	sharing_release(&j->sharing, 1);
	w->free++;
}

static bool
comes_before(const struct sharing_job *a, const struct sharing_job *b)
{
	return a->priority != b->priority ? a->priority < b->priority : a->order < b->order;
}

static void
grant(struct world *w, struct job *j)
{
	for (const struct job *other = w->jobs;
	     w->rules.policy != POLICY_FAIR && other < w->jobs + JOBS; other++)
		check(w,
		      other->group != j->group || !comes_before(&other->sharing, &j->sharing) ||
		          other->sharing.target == other->sharing.demand,
		      "a job was served out of turn");
	j->ends[j->sharing.held++] =
	    w->tasks_end ? w->tick + 1 + draw(w, TASK_TICKS_MOST) : UINT32_MAX;
	j->sharing.to_give--;
	w->was_served[j->group] = true;
	w->free--;
}

static void
step(struct world *w)
{
	for (struct job *j = w->jobs; j < w->jobs + JOBS; j++)
		for (uint32_t i = j->sharing.held; i-- > 0;)
			if (j->ends[i] <= w->tick || j->sharing.held > j->sharing.demand)
				release(w, j, i);
	sharing_divide(&w->sharing, w->slots, w->tick * TICK);
	for (struct job *j = w->jobs; j < w->jobs + JOBS; j++)
		for (uint32_t i = 0; i < j->sharing.to_evict; i++, evictions++) {
			check(w, w->rules.preempt_seconds >= 0,
			      "an attempt was preempted, though that is off");
			release(w, j, j->sharing.held - 1);
		}
	for (int urgent = 1; urgent >= 0; urgent--)
		for (struct job *j = w->jobs; j < w->jobs + JOBS; j++)
			while (w->free > 0 &&
			       j->sharing.to_give > (urgent ? j->sharing.can_wait : 0))
				grant(w, j);
}

static void
audit(const struct world *w, const double shares[GROUPS])
{
	const uint32_t age = w->tick - w->era_began;
	const double patience = w->rules.preempt_seconds;

	for (size_t g = 0; g < GROUPS; g++) {
		check(w, held(w, g) <= fmax(w->groups[g].limit * w->slots / 100, 1),
		      "a queue is past its limit");
		check(w, w->free == 0 || held(w, g) >= usable(w, g),
		      "a slot idles while a task could run");
		check(w,
		      patience < 0 || age * TICK <= patience + 2 * TICK ||
		          held(w, g) >= floor(shares[g] - 0.05),
		      "preemption missed its deadline");
		check(w,
		      !w->tasks_end || age <= 2 * TASK_TICKS_MOST ||
		          fabs(held(w, g) - shares[g]) <= 1.05,
		      "a share has not converged");
	}
}

static void
live_an_era(struct world *w)
{
	double shares[GROUPS];

	w->era_began = w->tick;
	memset(w->was_served, 0, sizeof w->was_served);
	for (struct job *j = w->jobs; j < w->jobs + JOBS; j++)
		j->sharing.demand = draw(w, 3) == 0 ? 0 : draw(w, 2 * w->slots + 1);
	pour(w, shares);
	for (; w->tick < w->era_began + ERA_TICKS; w->tick++) {
		step(w);
		audit(w, shares);
	}
	contested_eras += w->free == 0;
	for (size_t g = 0; w->tasks_end && g < GROUPS; g++) {
		check(w, shares[g] < 0.1 || w->was_served[g], "a queue has starved");
		small_shares += shares[g] >= 0.1 && shares[g] < 1;
	}
}

int
main(int argc, char *argv[])
{
	static struct world w;
	uint64_t seeds;

	if (argc != 2 || !parse_number(argv[1], 1, UINT32_MAX, &seeds))
		errx(2, "usage: policies SEEDS");
	for (uint64_t seed = 1; seed <= seeds; seed++) {
		w = (struct world){seed};
		build(&w);
		for (int era = 0; era < ERAS; era++)
			live_an_era(&w);
		for (struct job *j = w.jobs; j < w.jobs + JOBS; j++)
			sharing_leave(&w.sharing, &j->sharing);
	}
	printf("%" PRIu64 "  evictions\n%" PRIu64 "  full pools\n%" PRIu64
	       "  shares under one slot\n",
	       evictions, contested_eras, small_shares);
	return 0;
}
