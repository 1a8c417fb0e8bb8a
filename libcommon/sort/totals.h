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

#include "key/order.h"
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

size_t totals_cell_count(const struct order *o);
/* A missing field, or a non-number where one is needed, is a FAULT_DATA. The caller adds the place.
 */
int values_from_line(const struct order *o, struct bytes line, struct values *v, struct error *e)
    MUST_CHECK;
int values_from_totals(const struct order *o, struct bytes body, struct bytes *label,
                       struct values *v, struct error *e) MUST_CHECK;
/* The cells must not lie in a heap that can move. The heap must not be empty. */
void totals_fold(const struct order *o, union cell *cells, const struct values *v,
                 struct buffer *heap, struct buffer *scratch);
/* Append the stored form. */
void totals_store(const struct order *o, struct bytes label, const union cell *cells,
                  const struct buffer *heap, struct buffer *to);
/* Append the finished line for stored totals. distinct has a count for each aggregate. */
int totals_print(const struct order *o, struct bytes body, uint64_t count, const uint64_t *distinct,
                 struct buffer *to, struct error *e) MUST_CHECK;
int totals_malformed(struct error *e);
