/* nodes.c - the pool's workers, each of which starts a worker for every job that it serves. */
#include <stdlib.h>

#include "base/memory.h"
#include "job/protocol.h"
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
		tenant_lost_node(j, n);
	n->pool->slots -= n->slots;
	pool_review(n->pool);
	LIST_REMOVE(n, in_list);
	link_free(n->link);
	free(n->name);
	free(n->user);
	free(n);
}

static void
hear_closed(struct node *n, struct words *line)
{
	struct error e;
	struct job *j = job_find(n->pool, words_take(line), &e);
	const uint64_t port = words_take_number(line, UINT16_MAX);

	/* The port tells a worker of this run of the job from one of the run before. */
	if (j != NULL && j->state == JOB_RUNNING && j->port == port) {
		fail(&e, FAULT_SYSTEM, "no worker starts on %s: %s", SHOW(n->name),
		     SHOW(words_take(line)));
		tenant_lost_worker(j, n, e.text);
	}
}

static void
on_line(struct words *line, void *node)
{
	struct node *n = node;
	const char *verb = line != NULL ? words_take(line) : "";

	n->silent_ticks = 0;
	if (strcmp(verb, "node") == 0 && n->name == NULL) {
		const char *name = words_take(line), *user = words_take(line);
		const uint64_t slots = words_take_number(line, MAX_SLOTS);

		node_describe(n, name, user, slots, words_take_number(line, INT64_MAX));
	} else if (strcmp(verb, "closed") == 0 && n->name != NULL) {
		hear_closed(n, line);
	}
	if (line == NULL || line->bad)
		node_remove(n);
}

void
node_greet(struct pool *p, struct link *link)
{
	struct node *n = node_new(p, ++p->node_numbers);

	link_hand_over(n->link = link, on_line, n);
	link_say(link, "suu", "pool", (uint64_t)PROTOCOL_VERSION,
	         (uint64_t)p->options->worker_timeout);
}

void
nodes_watch(struct pool *p, double tick_seconds)
{
	const double patience = p->options->worker_timeout;

	for (struct node *n = LIST_FIRST(&p->nodes), *next; n != NULL; n = next) {
		next = LIST_NEXT(n, in_list);
		if (n->link != NULL && patience > 0 &&
		    (double)++n->silent_ticks * tick_seconds > MAX(patience, 1))
			node_remove(n);
	}
}
