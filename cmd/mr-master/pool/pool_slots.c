#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "mr-master/state.h"
#include "os/machine.h"
#include "os/signals.h"

static struct holding *
holding_on(struct pool_slots *l, uint32_t node)
{
	const struct holding none = {node};

	for (size_t i = 0; i < l->count; i++)
		if (l->local_input[i].node == node)
			return &l->local_input[i];
	APPEND(l->local_input, l->count, none);
	return &l->local_input[l->count - 1];
}

static struct worker_conn *
worker_conn_on(const struct workers *c, uint32_t node)
{
	for (size_t i = c->count; i-- > 0;)
		if (c->conns[i]->conn != NULL && c->conns[i]->state != WORKER_NEW &&
		    c->conns[i]->node == node)
			return c->conns[i];
	return NULL;
}

uint32_t
pool_slots_slots(struct master *m, const struct worker_conn *w)
{
	return m->pool_slots.conn != NULL ? holding_on(&m->pool_slots, w->node)->slots : w->slots;
}

static void
resize(struct master *m, struct holding *h, uint32_t slots)
{
	const struct worker_conn *w = worker_conn_on(&m->workers, h->node);

	m->pool_slots.held += slots - h->slots;
	h->slots = slots;
	if (w != NULL && w->state == WORKER_WORKING)
		master_post_event(m, (struct sched_event){EVENT_WORKER_RESIZED, .worker = w->number,
		                                          .count = slots});
}

static void
kill_attempt(struct master *m, struct attempt_id id)
{
	bool is_running = false;

	for (size_t i = 0; i < m->workers.count; i++)
		if (worker_conn_attempt(m->workers.conns[i], id) != NULL) {
			async_conn_write_line(m->workers.conns[i]->conn, "ss", "kill",
			                      attempt_name(id).text);
			is_running = true;
		}
	async_conn_write_line(m->pool_slots.conn, "ssu", "killed", attempt_name(id).text,
	                      (uint64_t)is_running);
}

static uint32_t
take_count(struct tsv_line *line)
{
	return (uint32_t)tsv_take_number(line, UINT32_MAX);
}

static int
receive_of_node(struct master *m, bool is_gone, struct tsv_line *line, struct error *e)
{
	struct holding *h = holding_on(&m->pool_slots, take_count(line));
	struct worker_conn *w = worker_conn_on(&m->workers, h->node);
	const char *cause = is_gone ? tsv_take(line) : "";

	if (*cause != '\0')
		master_warn(m, "%s", cause);
	if (is_gone && w != NULL && workers_lose(m, w, "has left", e) < 0)
		return -1;
	resize(m, h, is_gone ? 0 : h->slots + take_count(line));
	return 0;
}

static int
obey(struct master *m, const char *verb, struct tsv_line *line, struct error *e)
{
	if (strcmp(verb, "give") == 0 || strcmp(verb, "gone") == 0)
		return receive_of_node(m, strcmp(verb, "gone") == 0, line, e);
	if (strcmp(verb, "limit") == 0) {
		m->pool_slots.limit = take_count(line);
		master_post_event(
		    m, (struct sched_event){EVENT_LIMITED, .count = m->pool_slots.limit});
	} else if (strcmp(verb, "evict") == 0) {
		master_post_event(m,
		                  (struct sched_event){EVENT_EVICTED, .count = take_count(line)});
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
on_pool(struct tsv_line *line, void *master)
{
	struct master *m = master;
	struct error e;

	if (line == NULL)
		die_of(SIGKILL);
	if (!m->over)
		master_check(m, obey(m, tsv_take(line), line, &e), &e);
	master_advance(m);
}

void
pool_slots_open(struct master *m)
{
	m->pool_slots.conn =
	    async_conn_new(m->base, (struct connection){fcntl(POOL_FD, F_DUPFD_CLOEXEC, 0)},
	                   MESSAGE_MOST, on_pool, m);
	master_post_event(m, (struct sched_event){EVENT_LIMITED});
}

/* Slots that have no worker yet, or a blacklisted one, go first. */
static void
give_back(struct master *m, uint32_t wanted, bool useless_only)
{
	struct pool_slots *l = &m->pool_slots;

	for (struct holding *h = l->local_input; h < l->local_input + l->count; h++) {
		const bool is_unwanted = h->is_blacklisted && l->held > h->slots;
		const struct worker_conn *w;
		uint32_t slots;

		if (h->slots == 0 || (l->held <= wanted && !is_unwanted))
			continue;
		w = worker_conn_on(&m->workers, h->node);
		if (useless_only && !is_unwanted && w != NULL && w->state == WORKER_WORKING)
			continue;
		slots = h->slots - (w != NULL ? (uint32_t)MIN(w->attempt_count, h->slots) : 0);
		if ((slots = is_unwanted ? slots : MIN(slots, l->held - wanted)) == 0)
			continue;
		resize(m, h, h->slots - slots);
		async_conn_write_line(l->conn, "suu", "return", (uint64_t)h->node, (uint64_t)slots);
	}
}

/* A large demand is rounded up, so that it need not be told after every task. */
void
pool_slots_settle(struct master *m)
{
	struct pool_slots *l = &m->pool_slots;
	uint32_t demand;

	if (l->conn == NULL ||
	    (!l->has_spoken && m->maps_added == 0 && !m->input_ended && m->ticks == 0))
		return;
	demand = sched_demand(m->sched) + l->wants_backup;
	demand = demand > 2 * l->held + 64 ? (demand + 63) / 64 * 64 : demand;
	if (demand != l->demand || !l->has_spoken)
		async_conn_write_line(l->conn, "su", "demand", (uint64_t)demand);
	l->demand = demand;
	l->has_spoken = true;
	give_back(m, MIN(demand, l->limit), true);
	give_back(m, MIN(demand, l->limit), false);
}

void
pool_slots_report(struct master *m)
{
	struct pool_slots *l = &m->pool_slots;
	const struct job_progress progress = master_progress(m);
	struct buffer line = {0};

	if (l->conn == NULL)
		return;
	l->wants_backup = sched_wants_backup(m->sched, machine_time());
	tsv_add(&line, "s+", "progress");
	progress_write(&progress, &line);
	if (!bytes_equal(buffer_bytes(&line), buffer_bytes(&l->progress)))
		async_conn_send(l->conn, buffer_bytes(&line));
	buffer_free(&l->progress);
	l->progress = line;
}

void
pool_slots_blacklist(struct master *m, const struct worker_conn *w)
{
	if (m->pool_slots.conn == NULL)
		return;
	holding_on(&m->pool_slots, w->node)->is_blacklisted = true;
	async_conn_write_line(m->pool_slots.conn, "su", "shun", (uint64_t)w->node);
}

void
pool_slots_close(struct pool_slots *l)
{
	const bool was_open = l->conn != NULL;

	async_conn_free(l->conn);
	if (was_open)
		pool_slots_end();
	free(l->local_input);
	buffer_free(&l->progress);
	*l = (struct pool_slots){0};
}

void
pool_slots_end(void)
{
	shutdown(POOL_FD, SHUT_WR);
}
