/*
 * totals.h - the running results of a key's aggregates.
 *
 * Partial totals are stored as a label (the keys as they were written) and one value, in text,
 * for each aggregate that has a cell. So totals are folded in just as a line's fields are.
 *
 * Distinct values are not held here, since one key may have any number. Each is a group of its
 * own, with no body, whose key is the real key and then the aggregate's number and the value.
 */
#pragma once

#include "key/field.h"
#include "sort/decimal.h"

/* Zeroed, a cell has seen nothing. */
union cell {
	struct sum sum;
	struct {
		uint64_t prefix;   /* for min and max: of the number's encoding */
		uint32_t at, size; /* in the heap */
	} text;
};

struct value {
	struct bytes text;
	struct addend addend;
};

/* What one line, or one set of partial totals, gives each aggregate. */
struct values {
	struct value of[MAX_AGGREGATES];
	size_t heap_most; /* what folding them in can take from the heap */
};

static inline bool
aggregate_has_cell(enum aggregate_kind kind)
{
	return kind != AGGREGATE_COUNT && kind != AGGREGATE_DISTINCT;
}

static inline bool
aggregate_sums(enum aggregate_kind kind)
{
	return kind == AGGREGATE_SUM || kind == AGGREGATE_MEAN;
}

size_t totals_cell_count(const struct order *o);
int fail_value(const struct aggregate *a, struct bytes text, enum addend_status status,
               struct error *e);
void fold_text(enum aggregate_kind kind, union cell *cell, const struct value *value,
               struct buffer *heap, struct buffer *scratch);

/* Check a value's text, and add to *heap_most what folding it in can take. */
static inline int
parse_value(const struct aggregate *a, bool is_sum, struct value *value, size_t *heap_most,
            struct error *e)
{
	enum addend_status status = ADDEND_GOOD;

	if (aggregate_sums(a->kind))
		status = addend_parse(value->text, is_sum, &value->addend);
	else if ((a->kind == AGGREGATE_MIN || a->kind == AGGREGATE_MAX) &&
	         !numeral_parse(value->text, &value->addend.numeral))
		status = ADDEND_NOT_A_NUMBER;
	*heap_most += aggregate_sums(a->kind) ? SUM_HEAP_MOST : value->text.size;
	return status == ADDEND_GOOD ? 0 : fail_value(a, value->text, status, e);
}

/* A missing field, or a non-number where one is needed, is a FAULT_DATA. The caller adds the place.
 */
static inline int MUST_CHECK
values_from_line(const struct order *o, struct bytes line, struct values *v, struct error *e)
{
	v->heap_most = 0;
	for (uint32_t i = 0; i < o->aggregate_count; i++) {
		const struct aggregate *a = &o->aggregates[i];

		if (a->kind == AGGREGATE_COUNT)
			continue;
		if (!find_field(o, line, a->field, &v->of[i].text))
			return fail_missing_field(o, line, a->field, e);
		if (parse_value(a, false, &v->of[i], &v->heap_most, e) < 0)
			return -1;
	}
	return 0;
}

int values_from_totals(const struct order *o, struct bytes body, struct bytes *label,
                       struct values *v, struct error *e) MUST_CHECK;

/* The cells must not lie in a heap that can move. The heap must not be empty. */
static inline void
totals_fold(const struct order *o, union cell *cells, const struct values *v, struct buffer *heap,
            struct buffer *scratch)
{
	for (uint32_t i = 0; i < o->aggregate_count; i++) {
		const enum aggregate_kind kind = o->aggregates[i].kind;

		if (aggregate_sums(kind))
			sum_add(&cells++->sum, &v->of[i].addend, heap);
		else if (aggregate_has_cell(kind))
			fold_text(kind, cells++, &v->of[i], heap, scratch);
	}
}

/* Append the stored form. */
void totals_store(const struct order *o, struct bytes label, const union cell *cells,
                  const struct buffer *heap, struct buffer *to);
/* Append the finished line for stored totals. distinct has a count for each aggregate. */
int totals_print(const struct order *o, struct bytes body, uint64_t count, const uint64_t *distinct,
                 struct buffer *to, struct error *e) MUST_CHECK;
int totals_malformed(struct error *e);
