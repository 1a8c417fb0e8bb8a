#include "aggregate/aggregate_state.h"

#include <inttypes.h>

#include "key/encode.h"
#include "key/field.h"

size_t
totals_cell_count(const struct sort_spec *spec)
{
	size_t count = 0;

	for (uint32_t i = 0; i < spec->aggregate_count; i++)
		count += aggregate_has_cell(spec->aggregates[i].kind);
	return count;
}

int
totals_malformed(struct error *e)
{
	return fail(e, FAULT_DATA, "a segment holds malformed totals");
}

int
fail_value(const struct aggregate *a, struct bytes text, enum addend_status status, struct error *e)
{
	return fail(e, FAULT_DATA, "field %" PRIu32 " is \"%s\", but %s needs a number%s", a->field,
	            show(text).text, aggregate_name(a->kind),
	            status == ADDEND_TOO_LONG ? " with at most 54 digits on each side of the point"
	                                      : "");
}

int
values_from_totals(const struct sort_spec *spec, struct bytes body, struct bytes *label,
                   struct values *v, struct error *e)
{
	v->heap_most = 0;
	if (!take_counted(&body, label))
		return totals_malformed(e);
	for (uint32_t i = 0; i < spec->aggregate_count; i++) {
		v->of[i] = &v->held[i];
		v->held[i].status = ADDEND_UNREAD;
		if (aggregate_has_cell(spec->aggregates[i].kind) &&
		    (!take_counted(&body, &v->held[i].text) ||
		     parse_value(&spec->aggregates[i], true, &v->held[i], &v->heap_most, e) < 0))
			return totals_malformed(e);
	}
	return 0;
}

int
compare_numbers(struct bytes a, struct bytes b, struct buffer *scratch)
{
	struct numeral n;
	size_t size;

	if (bytes_equal(a, b))
		return 0;
	scratch->size = 0;
	numeral_parse(a, &n);
	numeral_encode(&n, scratch);
	size = scratch->size;
	numeral_parse(b, &n);
	numeral_encode(&n, scratch);
	return key_compare((struct bytes){scratch->data, size},
	                   bytes_after(buffer_bytes(scratch), size));
}

void
totals_store(const struct sort_spec *spec, struct bytes label, const union cell *cells,
             const struct buffer *heap, struct buffer *to)
{
	buffer_add_varint(to, label.size);
	buffer_add_padded(to, label);
	for (uint32_t i = 0; i < spec->aggregate_count; i++) {
		enum aggregate_kind kind = spec->aggregates[i].kind;

		if (aggregate_sums(kind)) {
			/* No sum has more than 127 bytes, so its size is one byte. */
			size_t size_at = to->size;

			buffer_add_byte(to, 0);
			sum_print(&cells++->sum, heap, to);
			to->data[size_at] = (char)(to->size - size_at - 1);
		} else if (aggregate_has_cell(kind)) {
			buffer_add_counted(to, cell_text(cells++, heap));
		}
	}
}

static bool
print_value(struct dialect d, enum aggregate_kind kind, struct bytes *body, uint64_t count,
            struct buffer *to)
{
	struct bytes text;
	struct numeral total;

	if (!take_counted(body, &text))
		return false;
	if (d.csv && (kind == AGGREGATE_FIRST || kind == AGGREGATE_LAST))
		csv_add_field(d, to, text);
	else if (kind != AGGREGATE_MEAN)
		buffer_add_padded(to, text);
	else if (count > 0 && text.size <= INT8_MAX && numeral_parse(text, &total))
		print_mean(&total, count, to);
	else
		return false;
	return true;
}

int
totals_print(const struct sort_spec *spec, struct bytes body, uint64_t count,
             const uint64_t *distinct, struct buffer *to, struct error *e)
{
	struct bytes label;

	if (!take_counted(&body, &label))
		return totals_malformed(e);
	buffer_add_padded(to, label);
	for (uint32_t i = 0; i < spec->aggregate_count; i++) {
		enum aggregate_kind kind = spec->aggregates[i].kind;

		buffer_add_byte(to, spec->dialect.separator);
		if (!aggregate_has_cell(kind))
			buffer_add_decimal(to, kind == AGGREGATE_COUNT ? count : distinct[i]);
		else if (!print_value(spec->dialect, kind, &body, count, to))
			return totals_malformed(e);
	}
	buffer_add_byte(to, spec->dialect.terminator);
	return 0;
}
