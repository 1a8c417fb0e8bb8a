/* schedule - take the scheduler through a large job, and print how many events it was told of. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "sched/sched.h"

enum { WORKERS = 1000, SLOTS = 4, MAPS = 100000, REDUCERS = 1000, RACK = 40, REPORTS = 4 };
/* Each attempt reports at even steps, and then ends. One in so many fails, and one is slow. */
enum { FAILING = 100, SLOW = 200, WHEEL = 4096 };
#define STEP 0.01

struct attempt {
	struct sched_action spec;
	uint32_t reports, interval;
	bool fails;
};

struct spoke {
	struct attempt *due;
	size_t count;
};

static struct spoke wheel[WHEEL];
static struct sched *sched;
static uint64_t step, events, random_state;
static bool over;

static uint32_t
below(uint32_t limit)
{
	return (uint32_t)((random_state = hash_number(random_state, 1)) % limit);
}

static void
postpone(struct attempt a)
{
	struct spoke *s = &wheel[(step + a.interval) % WHEEL];

	APPEND(s->due, s->count, a);
}

static void
tell(struct sched_event event)
{
	struct sched_action spec;

	events++;
	sched_post_event(sched, &event, (double)step * STEP);
	while (sched_next(sched, (double)step * STEP, &spec)) {
		if (spec.kind == ACTION_START)
			postpone((struct attempt){spec, 0,
			                          (100 + below(100)) * (below(SLOW) == 0 ? 10 : 1),
			                          below(FAILING) == 0});
		if (spec.kind == ACTION_FAIL)
			exit(EXIT_FAILURE);
		over |= spec.kind == ACTION_FINISH;
	}
}

static void
advance(struct attempt a)
{
	const struct attempt_id id = a.spec.attempt;

	if (id.phase == PHASE_REDUCE && !sched_is_finished(sched, PHASE_MAP)) {
		postpone(a);
	} else if (++a.reports <= REPORTS) {
		postpone(a);
		tell((struct sched_event){EVENT_PROGRESS, id,
		                          .fraction = a.reports / (REPORTS + 1.0)});
	} else {
		tell((struct sched_event){a.fails ? EVENT_FAILED : EVENT_SUCCEEDED, id,
		                          .fault = FAULT_COMMAND,
		                          .holder = id.phase == PHASE_MAP ? a.spec.worker + 1 : 0});
	}
}

int
main(void)
{
	sched = sched_new(
	    &(struct sched_policy){{4, 4}, {true, true}, .shuffles = true, .slow_start = 5});
	for (uint32_t i = 0; i < WORKERS; i++)
		tell((struct sched_event){EVENT_WORKER_JOINED, .worker = i, .count = SLOTS,
		                          .host = i + 1, .rack = i / RACK + 1});
	for (uint32_t i = 0; i < MAPS; i++) {
		const uint32_t host = below(WORKERS);

		tell((struct sched_event){EVENT_MAP_ADDED, .size = 64 * MIB, .host = host + 1,
		                          .rack = host / RACK + 1, .needs_host = true});
	}
	tell((struct sched_event){EVENT_INPUT_ENDED, .count = REDUCERS});
	while (!over) {
		struct spoke *s = &wheel[++step % WHEEL];

		for (size_t i = 0; i < s->count; i++)
			advance(s->due[i]);
		s->count = 0;
	}
	printf("%" PRIu64 "\n", events);
	return 0;
}
