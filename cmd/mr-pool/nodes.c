/* nodes.c - the pool's workers, each of which starts a worker for every job that it serves. */
#include <stdlib.h>

#include "base/memory.h"
#include "proto/protocol.h"
#include "state.h"

struct node *
node_new(struct pool *p, uint32_t number)
{
	struct node *n = allocate(1, sizeof *n);

	*n = (struct node){.pool = p, .number = number};
	LIST_INSERT_HEAD(&p->nodes, n, in_list);
	return n;
}

void
node_describe(struct node *n, const char *name, const char *user, uint64_t slots, uint64_t memory)
{
	n->name = copy_string(name);
	n->user = copy_string(user);
	n->memory = memory;
	n->pool->slots += n->slots = (uint32_t)slots;
	pool_review(n->pool);
}

void
node_remove(struct node *n)
{
	struct job *j;

	TAILQ_FOREACH (j, &n->pool->jobs, in_list)
		job_master_lost_node(j, n);
	n->pool->slots -= n->slots;
	pool_review(n->pool);
	LIST_REMOVE(n, in_list);
	async_conn_free(n->conn);
	free(n->name);
	free(n->user);
	free(n);
}

static void
receive_closed(struct node *n, struct tsv_line *line)
{
	struct error e;
	struct job *j = job_find(n->pool, tsv_take(line), &e);
	const uint64_t port = tsv_take_number(line, UINT16_MAX);

	/* The port tells a worker of this run of the job from one of the run before. */
	if (j != NULL && j->state == JOB_RUNNING && j->port == port) {
		fail(&e, FAULT_SYSTEM, "no worker starts on %s: %s", SHOW(n->name),
		     SHOW(tsv_take(line)));
		job_master_lost_worker(j, n, e.text);
	}
}

static void
on_line(struct tsv_line *line, void *node)
{
	struct node *n = node;
	const char *verb = line != NULL ? tsv_take(line) : "";

	n->silent_ticks = 0;
	if (strcmp(verb, "node") == 0 && n->name == NULL) {
		const char *name = tsv_take(line), *user = tsv_take(line);
		const uint64_t slots = tsv_take_number(line, MAX_SLOTS);

		node_describe(n, name, user, slots, tsv_take_number(line, INT64_MAX));
	} else if (strcmp(verb, "closed") == 0 && n->name != NULL) {
		receive_closed(n, line);
	}
	if (line == NULL || line->bad)
		node_remove(n);
}

void
node_greet(struct pool *p, struct async_conn *conn)
{
	struct node *n = node_new(p, ++p->node_numbers);

	async_conn_hand_over(n->conn = conn, on_line, n);
	async_conn_write_line(conn, "suu", "pool", (uint64_t)PROTOCOL_VERSION,
	                      (uint64_t)p->options->plan.faults.worker_timeout);
}

void
nodes_watch(struct pool *p, double tick_seconds)
{
	const double patience = p->options->plan.faults.worker_timeout;

	for (struct node *n = LIST_FIRST(&p->nodes), *next; n != NULL; n = next) {
		next = LIST_NEXT(n, in_list);
		if (n->conn != NULL && patience > 0 &&
		    (double)++n->silent_ticks * tick_seconds > MAX(patience, 1))
			node_remove(n);
	}
}
