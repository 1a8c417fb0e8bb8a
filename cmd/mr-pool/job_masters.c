/* job_masters.c - start each job's own master as its user, and lend it slots. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "state.h"
#include "task/pipeline.h"

enum { FALSE_STARTS_MOST = 3 };
#define FALSE_START_SECONDS 30.0
/* After a takeover: for workers to come back, and for the old master's jobs to let go. */
#define RECOVERY_SECONDS 10.0

static struct allocation *
find_allocation(const struct job *j, uint32_t node)
{
	for (size_t i = 0; i < j->allocation_count; i++)
		if (j->allocations[i].node->number == node)
			return &j->allocations[i];
	return NULL;
}

static bool
can_serve(const struct node *n, const struct job *j)
{
	return n->conn == NULL || (j->key != NULL && n->slots > 0 &&
	                           (strcmp(n->user, "root") == 0 || strcmp(n->user, j->user) == 0));
}

/* Where jobs listen; empty for every address. */
static struct address
job_host(const struct pool *p)
{
	return p->tcp != NULL ? address_host(p->tcp) : (struct address){"127.0.0.1"};
}

/* Have the job's worker started on a node, unless that has been asked for. */
static struct allocation *
open_allocation(struct job *j, struct node *n)
{
	const struct allocation new = {n};
	struct allocation *s = find_allocation(j, n->number);

	if (s == NULL) {
		APPEND(j->allocations, j->allocation_count, new);
		s = &j->allocations[j->allocation_count - 1];
	}
	if (!s->is_open && n->conn != NULL && s->false_starts < FALSE_STARTS_MOST)
		async_conn_write_line(n->conn, "ssssuus", "open", j->id, j->user, j->key, j->port,
		                      (uint64_t)n->number, job_host(j->pool).text);
	s->opened = s->is_open ? s->opened : machine_time();
	s->is_open = true;
	return s;
}

static void
take_back(struct job *j, struct allocation *s, uint32_t slots)
{
	s->slots -= slots;
	s->node->taken -= slots;
	sharing_release(&j->tenant, slots);
	pool_review(j->pool);
}

static void
drop_allocations(struct job *j)
{
	for (struct allocation *s = j->allocations; s < j->allocations + j->allocation_count; s++) {
		take_back(j, s, s->slots);
		if (s->node->conn != NULL)
			async_conn_write_line(s->node->conn, "ss", "close", j->id);
	}
	j->allocation_count = 0;
}

static void
lend(struct job *j, struct node *n, uint32_t most)
{
	const uint32_t slots = MIN(n->slots - n->taken, most);

	open_allocation(j, n)->slots += slots;
	n->taken += slots;
	j->tenant.held += slots;
	j->tenant.to_give -= slots;
	async_conn_write_line(j->conn, "suu", "give", (uint64_t)n->number, (uint64_t)slots);
}

static bool
is_open_to(const struct node *n, const struct job *j)
{
	const struct allocation *s = find_allocation(j, n->number);

	return can_serve(n, j) && (s == NULL || s->false_starts < FALSE_STARTS_MOST);
}

/*
 * Best is where the job has a worker already, then the master's own slots, then where most are
 * free. A node that it shuns is better only than having no slot at all.
 */
static uint64_t
merit_of(const struct node *n, const struct job *j)
{
	const struct allocation *s = find_allocation(j, n->number);
	const uint64_t rank = (s != NULL ? 2U : 0U) + (n->conn == NULL);

	if (s != NULL && s->is_shunned)
		return j->tenant.held == 0;
	return (rank << 32) + 1 + (n->slots - n->taken);
}

static struct node *
choose_node(const struct job *j)
{
	struct node *n, *best = NULL;
	uint64_t best_merit = 0;

	LIST_FOREACH (n, &j->pool->nodes, in_list) {
		const uint64_t merit = n->taken < n->slots && is_open_to(n, j) ? merit_of(n, j) : 0;

		if (merit > best_merit) {
			best = n;
			best_merit = merit;
		}
	}
	return best;
}

/* A job is not to be promised slots that it could never use. */
static uint32_t
slots_open_to(const struct job *j)
{
	const struct node *n;
	uint32_t slots = 0;

	LIST_FOREACH (n, &j->pool->nodes, in_list)
		slots += is_open_to(n, j) ? n->slots : 0;
	return slots;
}

static void
open_on_host(struct job *j, const char *host)
{
	struct node *n;

	LIST_FOREACH (n, &j->pool->nodes, in_list)
		if (n->conn != NULL && can_serve(n, j) &&
		    (host == NULL || is_same_host(n->name, host)))
			open_allocation(j, n);
}

static void
receive_allocation(struct job *j, bool is_return, struct tsv_line *line)
{
	struct allocation *s = find_allocation(j, (uint32_t)tsv_take_number(line, UINT32_MAX));

	if (s != NULL && is_return)
		take_back(j, s, (uint32_t)tsv_take_number(line, s->slots));
	else if (s != NULL)
		s->is_shunned = true;
}

/* It is the user's process, so nothing that it says can do more than waste its own slots. */
static void
on_job_master(struct tsv_line *line, void *job)
{
	struct job *j = job;
	const char *verb = line != NULL ? tsv_take(line) : "";

	if (strcmp(verb, "demand") == 0) {
		j->demand = (uint32_t)tsv_take_number(line, UINT32_MAX);
		j->has_spoken = true;
		pool_review(j->pool);
	} else if (strcmp(verb, "return") == 0 || strcmp(verb, "shun") == 0) {
		receive_allocation(j, *verb == 'r', line);
	} else if (strcmp(verb, "progress") == 0) {
		j->progress = progress_read(line);
		clients_tell(j);
	} else if (strcmp(verb, "listening") == 0 && j->key == NULL) {
		j->port = tsv_take_number(line, UINT16_MAX);
		j->key = format_string("%.100s", tsv_take(line));
		pool_review(j->pool);
	} else if (strcmp(verb, "killed") == 0) {
		clients_hear_kill(j, line);
	} else if (strcmp(verb, "need") == 0) {
		open_on_host(j, tsv_take(line));
	} else if (line == NULL) {
		j->has_spoken = j->is_finishing = true;

		j->demand = 0;
		drop_allocations(j);
		pool_review(j->pool);
	}
}

static void
add_arguments(struct job *j, struct strings *argv)
{
	const struct pool *p = j->pool;
	const struct options *o = p->options;
	char *directory = job_directory(j);
	const struct node *n;
	bool has_workers = false;
	uint64_t own_slots = 0;

	LIST_FOREACH (n, &p->nodes, in_list) {
		has_workers |= n->conn != NULL;
		own_slots += n->conn == NULL ? n->slots : 0;
	}
	add_program(argv, "mr-master");
	add_option(argv, "--tenant", directory);
	add_number(argv, "-j", own_slots);
	add_size(argv, "-S", o->plan.resources.memory);
	for (size_t i = 0; i < o->plan.resources.scratch.count; i++)
		add_option(argv, "-T", o->plan.resources.scratch.items[i]);
	if (o->plan.cluster.racks != NULL)
		add_option(argv, "--racks", o->plan.cluster.racks);
	/* With nobody else to work for it, a job needs no TLS and no server. */
	j->was_clustered |= p->tcp != NULL || has_workers || own_slots == 0;
	if (j->was_clustered)
		add_option(argv, "--listen", address_join(job_host(p).text, 0).text);
	free(directory);
}

static void
start(struct job *j)
{
	struct strings argv = {0};
	struct error e;
	int ends[2] = {-1, -1};

	add_arguments(j, &argv);
	if (open_socket_pair(ends, &e) == 0 &&
	    (j->pid = fork_as(j->user, (int[]){-1, -1, -1, ends[1]}, 4, SIGKILL, &e)) == 0)
		become_program(argv.items);
	close_fd(&ends[1]);
	strings_free(&argv);
	if (j->pid <= 0) {
		close_fd(&ends[0]);
		j->pid = 0;
		j->due = machine_time() + 1;
		return;
	}
	j->conn =
	    async_conn_new(j->pool->base, (struct connection){ends[0]}, 64 * KIB, on_job_master, j);
	j->state = JOB_RUNNING;
	j->started = j->started > 0 ? j->started : (uint64_t)time(NULL);
	j->launched = machine_time();
	if (job_record(j, false, &e) == 0 && j->is_being_killed)
		async_conn_write_line(j->conn, "s", "kill");
}

static void
give(struct job *j, uint32_t withheld)
{
	for (struct node *n; j->state == JOB_RUNNING && j->has_spoken &&
	                     j->tenant.to_give > withheld && (n = choose_node(j)) != NULL;)
		lend(j, n, j->tenant.to_give - withheld);
}

static void
tell_limits(struct job *j)
{
	struct tenant *t = &j->tenant;

	if (t->target != j->limit)
		async_conn_write_line(j->conn, "su", "limit", (uint64_t)(j->limit = t->target));
	if (t->to_evict > 0)
		async_conn_write_line(j->conn, "su", "evict", (uint64_t)t->to_evict);
}

/* One that has not said what it needs is taken to need all, so that jobs start in their turn. */
void
job_masters_review(struct pool *p)
{
	const double now = machine_time();
	struct job *j;

	TAILQ_FOREACH (j, &p->jobs, in_list)
		j->tenant.demand = j->has_spoken  ? MIN(j->demand, slots_open_to(j))
		                   : j->due > now ? 0
		                                  : p->slots;
	sharing_divide(&p->sharing, p->slots, now);
	TAILQ_FOREACH (j, &p->jobs, in_list) {
		if (j->state == JOB_QUEUED && j->due <= now &&
		    (j->tenant.target > 0 || j->is_being_killed))
			start(j);
		if (j->state == JOB_RUNNING && j->is_recovered && !j->is_finishing &&
		    now < j->launched + RECOVERY_SECONDS)
			open_on_host(j, NULL);
		if (j->state == JOB_RUNNING && j->has_spoken)
			tell_limits(j);
		give(j, j->tenant.can_wait);
	}
	TAILQ_FOREACH (j, &p->jobs, in_list)
		give(j, 0);
}

/* A master that was killed, or that met its predecessor's lock, goes on in a new process. */
void
job_master_reaped(struct job *j, int status)
{
	const bool was_busy = WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL;
	const double now = machine_time();

	async_conn_drain(j->conn);
	async_conn_free(j->conn);

	free(j->key);
	drop_allocations(j);
	j->conn = NULL;
	j->key = NULL;
	j->pid = 0;
	j->limit = 0;
	j->has_spoken = j->is_finishing = false;
	if (WIFSIGNALED(status)
	        ? ++j->restarts <= FALSE_STARTS_MOST
	        : was_busy && j->is_recovered && now < j->pool->began + RECOVERY_SECONDS) {
		j->state = JOB_QUEUED;
		j->is_recovered = true;
		j->due = now + 0.05;
		return;
	}
	j->fault = was_busy ? FAULT_BUSY : FAULT_COMMAND;
	job_end(j, status == 0 ? JOB_SUCCEEDED : j->is_being_killed ? JOB_KILLED : JOB_FAILED);
}

/* One that has begun has files to clear, which only its own master knows of. */
void
job_master_kill(struct job *j)
{
	struct error e;

	j->is_being_killed = true;
	if (j->started == 0)
		job_end(j, JOB_KILLED);
	else if (job_record(j, true, &e) == 0 && j->conn != NULL)
		async_conn_write_line(j->conn, "s", "kill");
	pool_review(j->pool);
}

void
job_master_lost_worker(struct job *j, struct node *n, const char *cause)
{
	struct allocation *s = find_allocation(j, n->number);

	if (s == NULL)
		return;
	s->is_open = false;
	s->false_starts =
	    machine_time() < s->opened + FALSE_START_SECONDS ? s->false_starts + 1 : 0;
	if (s->false_starts < FALSE_STARTS_MOST) {
		open_allocation(j, n);
		return;
	}
	take_back(j, s, s->slots);
	async_conn_write_line(j->conn, "sus", "gone", (uint64_t)n->number, cause);
	if (slots_open_to(j) == 0)
		async_conn_write_line(j->conn, "s", "stranded");
}

void
job_master_lost_node(struct job *j, const struct node *n)
{
	struct allocation *s = find_allocation(j, n->number);

	if (s == NULL)
		return;
	take_back(j, s, s->slots);
	async_conn_write_line(j->conn, "sus", "gone", (uint64_t)n->number, "");
	*s = j->allocations[--j->allocation_count];
}
