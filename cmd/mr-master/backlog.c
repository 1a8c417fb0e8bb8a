#include "backlog.h"

#include "os/scratch.h"
#include "state.h"

/* With this much ready for a reader that is still busy, it cannot run dry before more is made. */
#define ENOUGH_FOR_READER (4 * MIB)
/* To run ahead of a slow map saves time, so that may take much more. */
#define MOST_BEHIND_MAP (1 * GIB)
enum { ROUNDS_BEHIND_MAP = 4 };

/* Otherwise nothing is freed before the end of the job, and to wait would gain nothing. */
static bool
streams(const struct master *m)
{
	return m->copier != NULL && m->plan->reducers == 0 && !m->watch->keep;
}

/* A part that has gone is reported when it is to be written. */
static uint64_t
measure(struct master *m, struct attempt_id task, uint64_t *room)
{
	struct paths p = task_table_committed_paths(m->table, task);
	struct stat st = {0};

	stat(p.output, &st);
	if (room != NULL)
		*room = directory_room(p.output);
	paths_free(&p);
	return (uint64_t)st.st_size;
}

void
backlog_add(struct master *m, struct attempt_id task)
{
	if (!streams(m) || !m->copier->removes)
		return;
	m->backlog.parts++;
	m->backlog.size += measure(m, task, &m->backlog.room);
}

void
backlog_queue(struct master *m, struct attempt_id task)
{
	struct backlog *b = &m->backlog;
	uint64_t size;

	if (b->parts == 0)
		return;
	size = measure(m, task, NULL);
	b->size = --b->parts > 0 ? b->size - MIN(size, b->size) : 0;
	b->queued_size += size;
}

/* The parts may take a third of the room that there would be without them. */
static bool
is_too_long(const struct backlog *b, uint64_t slots, bool is_writing)
{
	return b->size + b->queued_size > b->room / 2 ||
	       (is_writing && b->parts >= slots && b->size >= ENOUGH_FOR_READER) ||
	       (b->parts >= ROUNDS_BEHIND_MAP * slots && b->size >= MOST_BEHIND_MAP);
}

/*
 * Neither wait can last for ever. Maps are held only for a part that is being written or a map that
 * is running, and the splitter only while maps wait. But maps whose input is on another host may
 * themselves be waiting for the end of the splitting, so then that is not held.
 */
void
backlog_regulate(struct master *m)
{
	const uint64_t slots = MAX(sched_slots(m->sched), m->slots);
	bool holds;

	if (!streams(m))
		return;
	holds = is_too_long(&m->backlog, slots, m->copier->busy);
	master_post_event(
	    m, (struct sched_event){EVENT_HELD, .count = holds ? m->copied + !m->copier->busy : 0});
	splitter_limit(&m->splitter, m->backlog.has_far_input
	                                 ? 0
	                                 : sched_maps_begun(m->sched) + (uint32_t)slots + 1);
}
