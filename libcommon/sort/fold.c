#include "sort/fold.h"

#include "base/meter.h"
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
fold_same_key(struct folded *f, struct error *e)
{
	struct lookahead *a = &f->ahead;
	union cell cells[MAX_AGGREGATES];
	struct bytes label, later_label;
	struct values values;

	for (uint32_t i = 0; i < f->order->aggregate_count; i++)
		cells[i] = (union cell){0};
	if (values_from_totals(f->order, a->held.body, &label, &values, e) < 0)
		return -1;
	f->heap.size = 0;
	buffer_add_padded(&f->heap, label);
	buffer_add_byte(&f->heap, 0);
	totals_fold(f->order, cells, &values, &f->heap, &f->scratch);
	do {
		if (values_from_totals(f->order, a->next->body, &later_label, &values, e) < 0)
			return -1;
		totals_fold(f->order, cells, &values, &f->heap, &f->scratch);
		a->held.count += a->next->count;
		if (look_further(a, e) < 0)
			return -1;
	} while (next_has_same_key(a));
	a->body.size = 0;
	totals_store(f->order, (struct bytes){f->heap.data, label.size}, cells, &f->heap, &a->body);
	a->held.body = buffer_bytes(&a->body);
	return 0;
}

static int
next_folded(struct groups *self, const struct group **group, struct error *e)
{
	struct folded *f = (struct folded *)self;
	struct lookahead *a = &f->ahead;
	int got = hold_next(a, e);

	/* A distinct value has no totals: its repeats are just dropped. */
	while (got > 0 && next_has_same_key(a))
		if ((a->held.body.size > 0 ? fold_same_key(f, e) : look_further(a, e)) < 0)
			return -1;
	*group = &a->held;
	return got;
}

struct folded
folded(struct groups *from, const struct order *o)
{
	return (struct folded){{next_folded}, o, .ahead.from = from};
}

void
folded_free(struct folded *f)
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

	memset(distinct, 0, r->order->aggregate_count * sizeof *distinct);
	while (got > 0 && a->next != NULL && a->next->body.size == 0) {
		struct bytes key = a->next->key;

		if (key.size <= a->held.key.size ||
		    (uint8_t)key.data[a->held.key.size] >= r->order->aggregate_count)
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
	int got = r->order->distinct ? hold_with_distinct(r, distinct, e)
	                             : r->ahead.from->next(r->ahead.from, &totals, e);

	if (got <= 0)
		return got;
	r->line.size = 0;
	if (totals_print(r->order, totals->body, totals->count, distinct, &r->line, e) < 0)
		return -1;
	r->records += totals->count;
	r->bytes += totals->body.size;
	r->result =
	    (struct group){totals->key, buffer_bytes(&r->line), 1, totals->partition, false};
	*group = &r->result;
	return 1;
}

struct results
results(struct groups *from, const struct order *o)
{
	return (struct results){{next_result}, o, .ahead.from = from};
}

void
results_free(struct results *r)
{
	meter_count(REDUCE_INPUT_RECORDS, r->records, r->bytes);
	lookahead_free(&r->ahead);
	buffer_free(&r->line);
}
