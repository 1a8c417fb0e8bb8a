#include "aggregate/aggregate_merge.h"

#include "key/encode.h"

static inline int
look_further(struct lookahead *a, struct error *e)
{
	int got = a->from->next(a->from, &a->next, e);

	a->started = true;
	if (got <= 0)
		a->next = NULL;
	return got < 0 ? -1 : 0;
}

/* Hold the next group. Returns 0 if there is none. */
static int
hold_next(struct lookahead *a, struct error *e)
{
	if (!a->started && look_further(a, e) < 0)
		return -1;
	if (a->next == NULL)
		return 0;
	a->key.size = a->body.size = 0;
	buffer_add_padded(&a->key, a->next->key);
	buffer_add_padded(&a->body, a->next->body);
	a->held = (struct group){buffer_bytes(&a->key), buffer_bytes(&a->body), a->next->count,
	                         a->next->partition, false};
	return look_further(a, e) < 0 ? -1 : 1;
}

static void
lookahead_free(struct lookahead *a)
{
	buffer_free(&a->key);
	buffer_free(&a->body);
}

static inline bool
next_has_same_key(const struct lookahead *a)
{
	return a->next != NULL && key_equal(a->next->key, a->held.key);
}

static int
merge_same_key(struct merged_totals *f, struct error *e)
{
	struct lookahead *a = &f->ahead;
	union cell cells[MAX_AGGREGATES];
	struct bytes label, later_label;
	struct values values;

	for (uint32_t i = 0; i < f->spec->aggregate_count; i++)
		cells[i] = (union cell){0};
	if (values_from_totals(f->spec, a->held.body, &label, &values, e) < 0)
		return -1;
	f->heap.size = 0;
	buffer_add_padded(&f->heap, label);
	buffer_add_byte(&f->heap, 0);
	totals_merge(f->spec, cells, &values, &f->heap, &f->scratch);
	do {
		if (values_from_totals(f->spec, a->next->body, &later_label, &values, e) < 0)
			return -1;
		totals_merge(f->spec, cells, &values, &f->heap, &f->scratch);
		a->held.count += a->next->count;
		if (look_further(a, e) < 0)
			return -1;
	} while (next_has_same_key(a));
	a->body.size = 0;
	totals_store(f->spec, (struct bytes){f->heap.data, label.size}, cells, &f->heap, &a->body);
	a->held.body = buffer_bytes(&a->body);
	return 0;
}

static int
next_merged(struct groups *self, const struct group **group, struct error *e)
{
	struct merged_totals *f = (struct merged_totals *)self;
	struct lookahead *a = &f->ahead;
	int got = hold_next(a, e);

	/* A distinct value has no totals: its repeats are just dropped. */
	while (got > 0 && next_has_same_key(a))
		if ((a->held.body.size > 0 ? merge_same_key(f, e) : look_further(a, e)) < 0)
			return -1;
	*group = &a->held;
	return got;
}

struct merged_totals
merged_totals(struct groups *from, const struct sort_spec *spec)
{
	return (struct merged_totals){{next_merged}, spec, .ahead.from = from};
}

void
merged_totals_free(struct merged_totals *f)
{
	lookahead_free(&f->ahead);
	buffer_free(&f->heap);
	buffer_free(&f->scratch);
}

/* Hold a key's totals, and count the distinct values that follow them. */
static int
hold_with_distinct(struct results *r, uint64_t *distinct, struct error *e)
{
	struct lookahead *a = &r->ahead;
	int got = hold_next(a, e);

	memset(distinct, 0, r->spec->aggregate_count * sizeof *distinct);
	while (got > 0 && a->next != NULL && a->next->body.size == 0) {
		struct bytes key = a->next->key;

		if (key.size <= a->held.key.size ||
		    (uint8_t)key.data[a->held.key.size] >= r->spec->aggregate_count)
			return totals_malformed(e);
		distinct[(uint8_t)key.data[a->held.key.size]]++;
		if (look_further(a, e) < 0)
			return -1;
	}
	return got;
}

static int
next_result(struct groups *self, const struct group **group, struct error *e)
{
	struct results *r = (struct results *)self;
	const struct group *totals = &r->ahead.held;
	uint64_t distinct[MAX_AGGREGATES];
	int got = r->spec->distinct ? hold_with_distinct(r, distinct, e)
	                            : r->ahead.from->next(r->ahead.from, &totals, e);

	if (got <= 0)
		return got;
	r->line.size = 0;
	if (totals_print(r->spec, totals->body, totals->count, distinct, &r->line, e) < 0)
		return -1;
	r->records += totals->count;
	r->bytes += totals->body.size;
	r->result =
	    (struct group){totals->key, buffer_bytes(&r->line), 1, totals->partition, false};
	*group = &r->result;
	return 1;
}

struct results
results(struct groups *from, const struct sort_spec *spec)
{
	return (struct results){{next_result}, spec, .ahead.from = from};
}

void
results_free(struct results *r)
{
	lookahead_free(&r->ahead);
	buffer_free(&r->line);
}
