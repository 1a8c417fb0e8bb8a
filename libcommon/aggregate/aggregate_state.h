/*
 * aggregate_state.h - the running results of a key's aggregates.
 *
 * Partial totals are stored as a label (the keys as they were written) and one value, in text,
 * for each aggregate that has a cell. So totals are merged in just as a line's fields are.
 *
 * Distinct values are not held here, since one key may have any number. Each is a group of its
 * own, with no body, whose key is the real key and then the aggregate's number and the value.
 */
#pragma once

#include "aggregate/decimal.h"
#include "key/field.h"

/* Zeroed, a cell has seen nothing. */
union cell {
	struct sum sum;
	struct {
		double bar;        /* for min and max: an estimate above this cannot win */
		uint32_t at, size; /* in the heap */
	} text;
};

struct value {
	struct bytes text;
	enum addend_status status;
	struct addend addend;
};

/* What one line, or one set of partial totals, gives each aggregate. */
struct values {
	const struct value *of[MAX_AGGREGATES];
	struct value held[MAX_AGGREGATES]; /* neighbours that take the same field share one */
	size_t heap_most;                  /* what folding them in can take from the heap */
};

static inline bool
aggregate_has_cell(enum aggregate_kind kind)
{
	return kind != AGGREGATE_COUNT && kind != AGGREGATE_DISTINCT;
}

static inline bool
aggregate_compares(enum aggregate_kind kind)
{
	return kind == AGGREGATE_MIN || kind == AGGREGATE_MAX;
}

static inline bool
aggregate_sums(enum aggregate_kind kind)
{
	return kind == AGGREGATE_SUM || kind == AGGREGATE_MEAN;
}

size_t totals_cell_count(const struct sort_spec *spec);
int fail_value(const struct aggregate *a, struct bytes text, enum addend_status status,
               struct error *e);
/* Both are numbers. */
int compare_numbers(struct bytes a, struct bytes b, struct buffer *scratch);

static inline struct bytes
cell_text(const union cell *cell, const struct buffer *heap)
{
	return (struct bytes){heap->data + cell->text.at, cell->text.size};
}

/* Texts take whole words, so that one of about the same size fits where the last one was. */
static inline size_t
text_room(size_t size)
{
	return (size | (sizeof(uint64_t) - 1)) + 1;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it supposes that parsed aggregates change. */
static inline void
set_text(union cell *cell, struct bytes padded, struct buffer *heap)
{
	if (cell->text.at == 0 || text_room(padded.size) > text_room(cell->text.size)) {
		cell->text.at = (uint32_t)heap->size;
		buffer_extend_to(heap, buffer_reserve(heap, text_room(padded.size)) +
		                           text_room(padded.size));
	}
	for (size_t done = 0; done < padded.size; done += sizeof(uint64_t))
		memcpy(heap->data + cell->text.at + done, padded.data + done, sizeof(uint64_t));
	cell->text.size = (uint32_t)padded.size;
}

/* Keep the lower number, or with a sign of -1 the higher. Of equal ones the first stays. */
static inline void
keep_extreme(union cell *cell, const struct value *value, int sign, struct buffer *heap,
             struct buffer *scratch)
{
	const double estimate = sign * addend_estimate(&value->addend);
	double doubt;

	if (cell->text.at != 0 && estimate > cell->text.bar)
		return;
	doubt = fabs(estimate) * ESTIMATE_DOUBT;
	if (cell->text.at != 0 && !(estimate + 3 * doubt < cell->text.bar) &&
	    sign * compare_numbers(value->text, cell_text(cell, heap), scratch) >= 0)
		return;
	cell->text.bar = estimate + doubt;
	set_text(cell, value->text, heap);
}

/* Check a value's text, and add to *heap_most what folding it in can take. */
static inline int
parse_value(const struct aggregate *a, bool is_sum, struct value *value, size_t *heap_most,
            struct error *e)
{
	const bool sums = aggregate_sums(a->kind);

	*heap_most += sums ? SUM_HEAP_MOST : text_room(value->text.size);
	if (!sums && !aggregate_compares(a->kind))
		return 0;
	if (value->status == ADDEND_UNREAD)
		value->status = addend_parse(value->text, is_sum, &value->addend);
	return value->status == ADDEND_GOOD || (value->status == ADDEND_TOO_LONG && !sums)
	           ? 0
	           : fail_value(a, value->text, value->status, e);
}

/* A missing field, or a non-number where one is needed, is a FAULT_DATA. The caller adds the place.
 */
static inline int MUST_CHECK
values_from_line(const struct sort_spec *spec, struct bytes line, struct values *v, struct error *e)
{
	struct value *value = v->held;
	uint32_t found = 0;

	v->heap_most = 0;
	for (uint32_t i = 0; i < spec->aggregate_count; i++) {
		const struct aggregate *a = &spec->aggregates[i];

		if (a->kind == AGGREGATE_COUNT)
			continue;
		if (a->field != found) {
			value = &v->held[i];
			value->status = ADDEND_UNREAD;
			if (!find_field(spec, line, found = a->field, &value->text))
				return fail_missing_field(spec, line, a->field, e);
		}
		v->of[i] = value;
		if (parse_value(a, false, value, &v->heap_most, e) < 0)
			return -1;
	}
	return 0;
}

int values_from_totals(const struct sort_spec *spec, struct bytes body, struct bytes *label,
                       struct values *v, struct error *e) MUST_CHECK;

/* The cells must not lie in a heap that can move. The heap must not be empty. */
static inline void
totals_merge(const struct sort_spec *spec, union cell *cells, const struct values *v,
             struct buffer *heap, struct buffer *scratch)
{
	for (uint32_t i = 0; i < spec->aggregate_count; i++) {
		const enum aggregate_kind kind = spec->aggregates[i].kind;

		if (aggregate_sums(kind))
			sum_add(&cells++->sum, &v->of[i]->addend, heap);
		else if (aggregate_compares(kind))
			keep_extreme(cells++, v->of[i], kind == AGGREGATE_MIN ? 1 : -1, heap,
			             scratch);
		else if (kind == AGGREGATE_LAST || (kind == AGGREGATE_FIRST && cells->text.at == 0))
			set_text(cells++, v->of[i]->text, heap);
		else
			cells += kind == AGGREGATE_FIRST;
	}
}
/* NOLINTEND(clang-analyzer-core.*) */

/* Append the stored form. */
void totals_store(const struct sort_spec *spec, struct bytes label, const union cell *cells,
                  const struct buffer *heap, struct buffer *to);
/* Append the finished line for stored totals. distinct has a count for each aggregate. */
int totals_print(const struct sort_spec *spec, struct bytes body, uint64_t count,
                 const uint64_t *distinct, struct buffer *to, struct error *e) MUST_CHECK;
int totals_malformed(struct error *e);
