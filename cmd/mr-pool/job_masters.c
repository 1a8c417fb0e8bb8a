#include "job_masters.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/account.h"
#include "os/machine.h"
#include "task/pipeline.h"

enum { FALSE_STARTS_MOST = 3 };
#define FALSE_START_SECONDS 30.0
/* After a takeover: for workers to come back, and for the old pool's jobs to let go. */
#define RECOVERY_SECONDS 10.0

/* A job's part of one node. */
struct allocation {
	struct node *node;
	uint32_t slots;
	unsigned false_starts; /* of its worker there */
	double opened;
	bool is_open; /* that worker has been asked for */
	bool is_blacklisted;
};

struct job_master {
	TAILQ_ENTRY(job_master) in_list;
	struct job_masters *all;
	struct job_entry *job;
	struct sharing_job sharing;
	unsigned restarts;
	bool is_recovered; /* any node may hold some of its work */
	double due;        /* it is not started before then */

	/* While it has a process. */
	pid_t pid;
	struct async_conn *conn;
	char *key; /* NULL until it listens for workers */
	uint16_t port;
	bool has_demand;   /* it has said how many slots it needs */
	bool is_finishing; /* its tasks are over, and it publishes or notifies */
	uint32_t demand, limit;
	double launched;
	struct allocation *allocations;
	size_t allocation_count;
};

void
job_masters_review(struct job_masters *all)
{
	event_active(all->review, 0, 0);
}

static struct allocation *
find_allocation(const struct job_master *m, uint32_t node)
{
	for (size_t i = 0; i < m->allocation_count; i++)
		if (m->allocations[i].node->number == node)
			return &m->allocations[i];
	return NULL;
}

static bool
can_serve(const struct node *n, const struct job_master *m)
{
	return n->conn == NULL ||
	       (m->key != NULL && n->slots > 0 &&
	        (strcmp(n->user, "root") == 0 || strcmp(n->user, m->job->record.user) == 0));
}

/* Where jobs listen; empty for every address. */
static struct address
job_host(const struct job_masters *all)
{
	return all->tcp != NULL ? address_host(all->tcp) : (struct address){"127.0.0.1"};
}

/* Have the job's worker started on a node, unless that has been asked for. */
static struct allocation *
open_allocation(struct job_master *m, struct node *n)
{
	const struct allocation new = {n};
	struct allocation *a = find_allocation(m, n->number);

	if (a == NULL) {
		APPEND(m->allocations, m->allocation_count, new);
		a = &m->allocations[m->allocation_count - 1];
	}
	if (!a->is_open && n->conn != NULL && a->false_starts < FALSE_STARTS_MOST)
		async_conn_put(
		    n->conn, MESSAGE(to_worker, TO_WORKER_OPEN,
		                     .open = {m->job->record.request.id, m->job->record.user,
		                              m->key, m->port, n->number, job_host(m->all).text}));
	a->opened = a->is_open ? a->opened : machine_time();
	a->is_open = true;
	return a;
}

static void
take_back(struct job_master *m, struct allocation *a, uint32_t slots)
{
	assert(slots <= a->slots && slots <= a->node->taken);
	a->slots -= slots;
	a->node->taken -= slots;
	sharing_release(&m->sharing, slots);
	job_masters_review(m->all);
}

static void
drop_allocations(struct job_master *m)
{
	for (struct allocation *a = m->allocations; a < m->allocations + m->allocation_count; a++) {
		take_back(m, a, a->slots);
		if (a->node->conn != NULL)
			async_conn_put(a->node->conn, MESSAGE(to_worker, TO_WORKER_CLOSE,
			                                      .job = m->job->record.request.id));
	}
	m->allocation_count = 0;
}

static void
allocate_slots(struct job_master *m, struct node *n, uint32_t most)
{
	const uint32_t slots = MIN(n->slots - n->taken, most);

	open_allocation(m, n)->slots += slots;
	n->taken += slots;
	m->sharing.held += slots;
	m->sharing.to_give -= slots;
	async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_GIVE, .give = {n->number, slots}));
}

static bool
is_open_to(const struct node *n, const struct job_master *m)
{
	const struct allocation *a = find_allocation(m, n->number);

	return can_serve(n, m) && (a == NULL || a->false_starts < FALSE_STARTS_MOST);
}

/*
 * Best is where the job has a worker already, then the pool's own slots, then where most are
 * free. A node that it has blacklisted is better only than having no slot at all.
 */
static uint64_t
merit_of(const struct node *n, const struct job_master *m)
{
	const struct allocation *a = find_allocation(m, n->number);
	const uint64_t rank = (a != NULL ? 2U : 0U) + (n->conn == NULL);

	if (a != NULL && a->is_blacklisted)
		return m->sharing.held == 0;
	return (rank << 32) + 1 + (n->slots - n->taken);
}

static struct node *
choose_node(const struct job_master *m)
{
	struct node *n, *best = NULL;
	uint64_t best_merit = 0;

	LIST_FOREACH (n, &m->all->nodes->list, in_list) {
		const uint64_t merit = n->taken < n->slots && is_open_to(n, m) ? merit_of(n, m) : 0;

		if (merit > best_merit) {
			best = n;
			best_merit = merit;
		}
	}
	return best;
}

/* A job is not to be promised slots that it could never use. */
static uint32_t
slots_open_to(const struct job_master *m)
{
	const struct node *n;
	uint32_t slots = 0;

	LIST_FOREACH (n, &m->all->nodes->list, in_list)
		slots += is_open_to(n, m) ? n->slots : 0;
	return slots;
}

static void
open_on_host(struct job_master *m, const char *host)
{
	struct node *n;

	LIST_FOREACH (n, &m->all->nodes->list, in_list)
		if (n->conn != NULL && can_serve(n, m) &&
		    (host == NULL || is_same_host(n->name, host)))
			open_allocation(m, n);
}

static void
receive(struct job_master *m, const struct from_job *message)
{
	const struct job_handlers *h = &m->all->handlers;
	struct allocation *a;

	switch (message->kind) {
	case FROM_JOB_DEMAND:
		m->demand = message->demand;
		m->has_demand = true;
		job_masters_review(m->all);
		break;
	case FROM_JOB_RETURN:
		if ((a = find_allocation(m, message->returned.node)) != NULL &&
		    message->returned.slots <= a->slots)
			take_back(m, a, message->returned.slots);
		break;
	case FROM_JOB_SHUN:
		if ((a = find_allocation(m, message->node)) != NULL)
			a->is_blacklisted = true;
		break;
	case FROM_JOB_PROGRESS:
		m->job->record.progress = message->progress;
		h->changed(m->job, h->context);
		break;
	case FROM_JOB_LISTENING:
		free(m->key);
		m->key = copy_string(message->listening.key);
		m->port = message->listening.port;
		job_masters_review(m->all);
		break;
	case FROM_JOB_KILLED:
		h->attempt_killed(m->job, message->killed.id, message->killed.was_running,
		                  h->context);
		break;
	case FROM_JOB_NEED:
		open_on_host(m, message->host);
		break;
	}
}

/* It is the user's process, so nothing that it says can do more than waste its own slots. */
static void
on_line(struct tsv_line *line, void *master)
{
	struct job_master *m = master;
	struct from_job message;
	struct error ignored;

	if (line == NULL) {
		m->has_demand = m->is_finishing = true;
		m->demand = 0;
		drop_allocations(m);
		job_masters_review(m->all);
	} else if (MESSAGE_READ(from_job, &message, line, &ignored) == 0) {
		receive(m, &message);
	}
}

static void
add_arguments(struct job_master *m, struct strings *argv)
{
	const struct plan *plan = m->all->plan;
	struct job_record *record = &m->job->record;
	const struct node *n;
	bool has_workers = false;
	uint64_t own_slots = 0;

	LIST_FOREACH (n, &m->all->nodes->list, in_list) {
		has_workers |= n->conn != NULL;
		own_slots += n->conn == NULL ? n->slots : 0;
	}
	add_program(argv, "mr-master");
	add_option(argv, "--submission", m->job->directory);
	add_number(argv, "-j", own_slots);
	add_size(argv, "-S", plan->resources.memory);
	for (size_t i = 0; i < plan->resources.scratch.count; i++)
		add_option(argv, "-T", plan->resources.scratch.items[i]);
	if (plan->cluster.racks != NULL)
		add_option(argv, "--racks", plan->cluster.racks);
	/* With nobody else to work for it, a job needs no TLS and no server. */
	if (m->all->tcp != NULL || has_workers || own_slots == 0)
		record->flags |= JOB_HAS_HAD_WORKERS;
	if (record->flags & JOB_HAS_HAD_WORKERS)
		add_option(argv, "--listen", address_join(job_host(m->all).text, 0).text);
}

static void
start(struct job_master *m)
{
	const struct job_record *record = &m->job->record;
	struct strings argv = {0};
	struct error e;
	int ends[2] = {-1, -1};

	add_arguments(m, &argv);
	if (open_socket_pair(ends, &e) == 0 &&
	    (m->pid = fork_as(record->user, (int[]){-1, -1, -1, ends[1]}, 4, SIGKILL, &e)) == 0)
		become_program(argv.items);
	close_fd(&ends[1]);
	strings_free(&argv);
	if (m->pid <= 0) {
		close_fd(&ends[0]);
		m->pid = 0;
		m->due = machine_time() + 1;
		return;
	}
	m->conn = async_conn_new(m->all->base, (struct connection){ends[0]}, 64 * KIB, on_line, m);
	m->launched = machine_time();
	if (registry_start(m->all->registry, m->job) && (record->flags & JOB_TO_BE_KILLED))
		async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_KILL));
}

static void
give(struct job_master *m, uint32_t withheld)
{
	for (struct node *n;
	     m->has_demand && m->sharing.to_give > withheld && (n = choose_node(m)) != NULL;)
		allocate_slots(m, n, m->sharing.to_give - withheld);
}

static void
send_limits(struct job_master *m)
{
	const struct sharing_job *t = &m->sharing;

	if (t->target != m->limit)
		async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_LIMIT, .count = t->target));
	m->limit = t->target;
	if (t->to_evict > 0)
		async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_EVICT, .count = t->to_evict));
}

/* One that has not said what it needs is taken to need all, so that jobs start in their turn. */
static void
on_review(evutil_socket_t fd, short what, void *masters)
{
	struct job_masters *all = masters;
	const double now = machine_time();
	struct job_master *m;

	(void)fd, (void)what;
	TAILQ_FOREACH (m, &all->list, in_list)
		m->sharing.demand = m->has_demand  ? MIN(m->demand, slots_open_to(m))
		                    : m->due > now ? 0
		                                   : all->nodes->slots;
	sharing_divide(&all->sharing, all->nodes->slots, now);
	TAILQ_FOREACH (m, &all->list, in_list) {
		if (m->pid == 0 && m->due <= now &&
		    (m->sharing.target > 0 || (m->job->record.flags & JOB_TO_BE_KILLED)))
			start(m);
		if (m->pid != 0 && m->is_recovered && !m->is_finishing &&
		    now < m->launched + RECOVERY_SECONDS)
			open_on_host(m, NULL);
		if (m->has_demand)
			send_limits(m);
		give(m, m->sharing.can_wait);
	}
	TAILQ_FOREACH (m, &all->list, in_list)
		give(m, 0);
}

void
job_masters_add(struct job_masters *all, struct job_entry *j)
{
	const struct job_request *q = &j->record.request;
	struct job_master *m = j->master = allocate(1, sizeof *m);

	*m = (struct job_master){.all = all,
	                         .job = j,
	                         .sharing = {q->pool, q->queue, q->priority, ++all->last_order},
	                         .is_recovered = j->record.started > 0};
	TAILQ_INSERT_TAIL(&all->list, m, in_list);
	sharing_join(&all->sharing, &m->sharing);
	job_masters_review(all);
}

static void
job_master_free(struct job_master *m)
{
	child_end(&m->pid);
	sharing_leave(&m->all->sharing, &m->sharing);
	TAILQ_REMOVE(&m->all->list, m, in_list);
	m->job->master = NULL;
	async_conn_free(m->conn);
	free(m->key);
	free(m->allocations);
	free(m);
}

static void
end_job(struct job_master *m, enum job_state state)
{
	struct job_masters *all = m->all;
	struct job_entry *j = m->job;

	assert(m->pid == 0 && m->sharing.held == 0);
	job_master_free(m);
	if (registry_end(all->registry, j, state))
		all->handlers.changed(j, all->handlers.context);
	registry_trim(all->registry, all->config->history);
	job_masters_review(all);
}

/* A master that was killed, or that met its predecessor's lock, goes on in a new process. */
void
job_masters_reaped(struct job_masters *all, pid_t pid, int status)
{
	const bool was_busy = WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL;
	const double now = machine_time();
	struct job_master *m = TAILQ_FIRST(&all->list);

	while (m != NULL && m->pid != pid)
		m = TAILQ_NEXT(m, in_list);
	if (m == NULL)
		return;
	async_conn_drain(m->conn);
	async_conn_free(m->conn);
	free(m->key);
	drop_allocations(m);
	m->conn = NULL;
	m->key = NULL;
	m->pid = 0;
	m->limit = 0;
	m->has_demand = m->is_finishing = false;
	if (WIFSIGNALED(status)
	        ? ++m->restarts <= FALSE_STARTS_MOST
	        : was_busy && m->is_recovered && now < all->began + RECOVERY_SECONDS) {
		m->job->record.state = JOB_QUEUED;
		m->is_recovered = true;
		m->due = now + 0.05;
		return;
	}
	m->job->record.fault = was_busy ? FAULT_BUSY : FAULT_COMMAND;
	end_job(m, status == 0                               ? JOB_SUCCEEDED
	           : m->job->record.flags & JOB_TO_BE_KILLED ? JOB_KILLED
	                                                     : JOB_FAILED);
}

static int
check_stored(const struct registry *r, struct error *e)
{
	return r->has_failed ? fail(e, FAULT_SYSTEM, "%s", r->failure.text) : 0;
}

static int
check_killable(const struct job_entry *j, struct error *e)
{
	return j->master->is_finishing
	           ? fail(e, FAULT_DATA, "job %s has run its tasks, and is finishing",
	                  j->record.request.id)
	           : 0;
}

/* One that has begun has files to clear, which only its own master knows of. */
int
job_kill(struct job_entry *j, struct error *e)
{
	struct job_master *m = j->master;
	struct job_masters *all = m->all;

	if (check_killable(j, e) < 0)
		return -1;
	j->record.flags |= JOB_TO_BE_KILLED;
	if (j->record.started == 0)
		end_job(m, JOB_KILLED);
	else if (registry_save(all->registry, j) && m->conn != NULL)
		async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_KILL));
	job_masters_review(all);
	return check_stored(all->registry, e);
}

int
job_kill_attempt(struct job_entry *j, struct attempt_id id, struct error *e)
{
	if (check_killable(j, e) < 0)
		return -1;
	if (j->master->conn == NULL)
		return fail(e, FAULT_DATA, "job %s has no attempt running", j->record.request.id);
	async_conn_put(j->master->conn, MESSAGE(to_job, TO_JOB_KILL_ATTEMPT, .attempt = id));
	return 0;
}

int
job_set_priority(struct job_entry *j, enum priority priority, struct error *e)
{
	struct job_master *m = j->master;

	sharing_leave(&m->all->sharing, &m->sharing);
	j->record.request.priority = m->sharing.priority = priority;
	sharing_join(&m->all->sharing, &m->sharing);
	job_masters_review(m->all);
	return registry_save(m->all->registry, j) ? 0 : check_stored(m->all->registry, e);
}

uint32_t
job_held_slots(const struct job_entry *j)
{
	return j->master != NULL ? j->master->sharing.held : 0;
}

/* All leave before any joins, since a group keeps its old rule while it has a member. */
void
job_masters_regroup(struct job_masters *all)
{
	struct job_master *m;

	TAILQ_FOREACH (m, &all->list, in_list)
		sharing_leave(&all->sharing, &m->sharing);
	TAILQ_FOREACH (m, &all->list, in_list)
		sharing_join(&all->sharing, &m->sharing);
}

static void
on_node_joined(void *all)
{
	job_masters_review(all);
}

static void
withdraw(struct job_master *m, struct allocation *a, const char *cause)
{
	take_back(m, a, a->slots);
	async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_GONE, .gone = {a->node->number, cause}));
}

static void
on_node_lost(struct node *n, void *masters)
{
	struct job_masters *all = masters;
	struct job_master *m;
	struct allocation *a;

	TAILQ_FOREACH (m, &all->list, in_list)
		if ((a = find_allocation(m, n->number)) != NULL) {
			withdraw(m, a, "");
			*a = m->allocations[--m->allocation_count];
		}
	job_masters_review(all);
}

/* The port distinguishes a worker of this run of the job from one of the run before. */
static void
on_worker_failed(struct node *n, const char *job, uint16_t port, const char *cause, void *masters)
{
	const struct job_masters *all = masters;
	struct error e;
	const struct job_entry *j = registry_find(all->registry, job, &e);
	struct job_master *m = j != NULL ? j->master : NULL;
	struct allocation *a = m != NULL && m->port == port ? find_allocation(m, n->number) : NULL;

	if (a == NULL)
		return;
	a->is_open = false;
	a->false_starts =
	    machine_time() < a->opened + FALSE_START_SECONDS ? a->false_starts + 1 : 0;
	if (a->false_starts < FALSE_STARTS_MOST) {
		open_allocation(m, n);
		return;
	}
	fail(&e, FAULT_SYSTEM, "no worker starts on %s: %s", SHOW(n->name), SHOW(cause));
	withdraw(m, a, e.text);
	if (slots_open_to(m) == 0)
		async_conn_put(m->conn, MESSAGE(to_job, TO_JOB_STRANDED));
}

void
job_masters_open(struct job_masters *all)
{
	struct job_entry *j;

	TAILQ_INIT(&all->list);
	all->sharing.rules = &all->config->rules;
	all->review = event_new(all->base, -1, 0, on_review, all);
	all->began = machine_time();
	all->nodes->handlers =
	    (struct node_handlers){on_node_joined, on_node_lost, on_worker_failed, all};
	TAILQ_FOREACH (j, &all->registry->active.jobs, in_list)
		job_masters_add(all, j);
}

void
job_masters_close(struct job_masters *all)
{
	for (struct job_master *m = TAILQ_FIRST(&all->list), *next; m != NULL; m = next) {
		next = TAILQ_NEXT(m, in_list);
		job_master_free(m);
	}
	event_free(all->review);
}
