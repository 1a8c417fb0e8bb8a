#include "sort/reduction.h"

#include "sort/budget.h"

static bool
can_rank(const struct census *c)
{
	return c->records > c->largest[LARGEST_KEYS - 1].records;
}

static int
next_counted(struct groups *self, const struct group **group, struct error *e)
{
	struct census *c = (struct census *)self;
	int got = c->from->next(c->from, group, e);

	if (got <= 0)
		return got;
	if (c->keys == 0 || !key_run_holds(&c->run, c->order, *group)) {
		if (can_rank(c))
			rank_key(c->largest, buffer_bytes(&c->run.label), c->records);
		key_run_start(&c->run, c->order, *group);
		c->keys++;
		c->records = 0;
	}
	c->records += (*group)->count;
	if (can_rank(c) && c->run.label.size == 0)
		key_run_label(&c->run, c->order, *group);
	return 1;
}

static void
finish_census(struct census *c)
{
	rank_key(c->largest, buffer_bytes(&c->run.label), c->records);
	for (size_t i = 0; i < LARGEST_KEYS; i++)
		rank_key(meter->largest, large_key_text(&c->largest[i]), c->largest[i].records);
	meter_add(REDUCE_INPUT_KEYS, c->keys);
	key_run_free(&c->run);
}

void
reduction_init(struct reduction *r, const struct reduction_plan *plan,
               const struct segment *segments, struct selection selection)
{
	const struct order *o = &plan->runs->order;
	bool aggregated = o->aggregate_count > 0;
	struct groups *groups = &r->merger.groups;

	merger_init(&r->merger, segments, plan->runs->count, selection,
	            merge_memory(plan->runs->settings->memory, false) / 2);
	r->folded = folded(groups, o);
	groups = aggregated ? &r->folded.groups : groups;
	r->census = (struct census){{next_counted}, groups, .order = o};
	groups = plan->take_census ? &r->census.groups : groups;
	r->results = results(groups, o);
	groups = aggregated ? &r->results.groups : groups;
	r->lines =
	    line_feed(groups, o, plan->stretch_end, aggregated ? NO_COUNTER : REDUCE_INPUT_RECORDS);
	if (plan->is_output)
		r->lines.counters[1] = REDUCE_OUTPUT_RECORDS;
}

void
reduction_finish(struct reduction *r)
{
	line_feed_free(&r->lines);
	results_free(&r->results);
	finish_census(&r->census);
	folded_free(&r->folded);
	merger_free(&r->merger);
}
