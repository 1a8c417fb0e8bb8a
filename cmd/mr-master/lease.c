#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/machine.h"
#include "base/memory.h"
#include "base/signals.h"
#include "state.h"

static struct holding *
holding_on(struct lease *l, uint32_t node)
{
	const struct holding none = {node};

	for (size_t i = 0; i < l->count; i++)
		if (l->holdings[i].node == node)
			return &l->holdings[i];
	APPEND(l->holdings, l->count, none);
	return &l->holdings[l->count - 1];
}

static struct member *
member_on(const struct crew *c, uint32_t node)
{
	for (size_t i = c->count; i-- > 0;)
		if (c->members[i]->link != NULL && c->members[i]->state != MEMBER_NEW &&
		    c->members[i]->node == node)
			return c->members[i];
	return NULL;
}

uint32_t
lease_slots(struct master *m, const struct member *w)
{
	return m->lease.link != NULL ? holding_on(&m->lease, w->node)->slots : w->slots;
}

static void
resize(struct master *m, struct holding *h, uint32_t slots)
{
	const struct member *w = member_on(&m->crew, h->node);

	m->lease.held += slots - h->slots;
	h->slots = slots;
	if (w != NULL && w->state == MEMBER_WORKING)
		master_tell(m, (struct sched_event){EVENT_WORKER_RESIZED, .worker = w->number,
		                                    .count = slots});
}

static void
kill_attempt(struct master *m, struct attempt_id id)
{
	bool is_running = false;

	for (size_t i = 0; i < m->crew.count; i++)
		if (member_errand(m->crew.members[i], id) != NULL) {
			link_say(m->crew.members[i]->link, "ss", "kill", attempt_name(id).text);
			is_running = true;
		}
	link_say(m->lease.link, "ssu", "killed", attempt_name(id).text, (uint64_t)is_running);
}

static uint32_t
take_count(struct words *line)
{
	return (uint32_t)words_take_number(line, UINT32_MAX);
}

static int
hear_of_node(struct master *m, bool is_gone, struct words *line, struct error *e)
{
	struct holding *h = holding_on(&m->lease, take_count(line));
	struct member *w = member_on(&m->crew, h->node);
	const char *cause = is_gone ? words_take(line) : "";

	if (*cause != '\0')
		master_warn(m, "%s", cause);
	if (is_gone && w != NULL && crew_lose(m, w, "has left", e) < 0)
		return -1;
	resize(m, h, is_gone ? 0 : h->slots + take_count(line));
	return 0;
}

static int
obey(struct master *m, const char *verb, struct words *line, struct error *e)
{
	if (strcmp(verb, "give") == 0 || strcmp(verb, "gone") == 0)
		return hear_of_node(m, strcmp(verb, "gone") == 0, line, e);
	if (strcmp(verb, "limit") == 0) {
		m->lease.limit = take_count(line);
		master_tell(m, (struct sched_event){EVENT_LIMITED, .count = m->lease.limit});
	} else if (strcmp(verb, "evict") == 0) {
		master_tell(m, (struct sched_event){EVENT_EVICTED, .count = take_count(line)});
	} else if (strcmp(verb, "kill") == 0 && line->rest != NULL) {
		kill_attempt(m, take_attempt(line));
	} else if (strcmp(verb, "kill") == 0) {
		m->ending->was_killed = true;
		return fail(e, FAULT_SYSTEM, "killed");
	} else if (strcmp(verb, "stranded") == 0) {
		return fail(e, FAULT_SYSTEM, "no machine of the pool can run the job");
	}
	return 0;
}

/* A job must not go on, nor clear up, behind the back of the next standing master. */
static void
on_pool(struct words *line, void *master)
{
	struct master *m = master;
	struct error e;

	if (line == NULL)
		die_of(SIGKILL);
	if (!m->over)
		master_check(m, obey(m, words_take(line), line, &e), &e);
	master_advance(m);
}

void
lease_open(struct master *m)
{
	m->lease.link = link_new(m->base, (struct connection){fcntl(POOL_FD, F_DUPFD_CLOEXEC, 0)},
	                         MESSAGE_MOST, on_pool, m);
	master_tell(m, (struct sched_event){EVENT_LIMITED});
}

/* Slots that have no worker yet, or a barred one, go first. */
static void
give_back(struct master *m, uint32_t wanted, bool useless_only)
{
	struct lease *l = &m->lease;

	for (struct holding *h = l->holdings; h < l->holdings + l->count; h++) {
		const bool is_unwanted = h->is_barred && l->held > h->slots;
		const struct member *w;
		uint32_t slots;

		if (h->slots == 0 || (l->held <= wanted && !is_unwanted))
			continue;
		w = member_on(&m->crew, h->node);
		if (useless_only && !is_unwanted && w != NULL && w->state == MEMBER_WORKING)
			continue;
		slots = h->slots - (w != NULL ? (uint32_t)MIN(w->errand_count, h->slots) : 0);
		if ((slots = is_unwanted ? slots : MIN(slots, l->held - wanted)) == 0)
			continue;
		resize(m, h, h->slots - slots);
		link_say(l->link, "suu", "return", (uint64_t)h->node, (uint64_t)slots);
	}
}

/* A large demand is rounded up, so that it need not be told after every task. */
void
lease_settle(struct master *m)
{
	struct lease *l = &m->lease;
	uint32_t demand;

	if (l->link == NULL ||
	    (!l->has_spoken && m->maps_added == 0 && !m->input_ended && m->ticks == 0))
		return;
	demand = sched_demand(m->sched) + l->wants_backup;
	demand = demand > 2 * l->held + 64 ? (demand + 63) / 64 * 64 : demand;
	if (demand != l->demand || !l->has_spoken)
		link_say(l->link, "su", "demand", (uint64_t)demand);
	l->demand = demand;
	l->has_spoken = true;
	give_back(m, MIN(demand, l->limit), true);
	give_back(m, MIN(demand, l->limit), false);
}

void
lease_report(struct master *m)
{
	struct lease *l = &m->lease;
	const struct job_progress progress = master_progress(m);
	struct buffer line = {0};

	if (l->link == NULL)
		return;
	l->wants_backup = sched_wants_backup(m->sched, machine_time());
	words_add(&line, "s+", "progress");
	progress_write(&progress, &line);
	if (!bytes_equal(buffer_bytes(&line), buffer_bytes(&l->progress)))
		link_send(l->link, buffer_bytes(&line));
	buffer_free(&l->progress);
	l->progress = line;
}

void
lease_shun(struct master *m, const struct member *w)
{
	if (m->lease.link == NULL)
		return;
	holding_on(&m->lease, w->node)->is_barred = true;
	link_say(m->lease.link, "su", "shun", (uint64_t)w->node);
}

void
lease_close(struct lease *l)
{
	const bool was_open = l->link != NULL;

	link_free(l->link);
	if (was_open)
		lease_end();
	free(l->holdings);
	buffer_free(&l->progress);
	*l = (struct lease){0};
}

void
lease_end(void)
{
	shutdown(POOL_FD, SHUT_WR);
}
