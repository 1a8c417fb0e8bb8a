#include "key/csv.h"

#include "base/scan.h"

/* Moves along a record 64 bytes at a time, with a bit for each byte. */
struct window {
	uint64_t separators, terminators; /* those outside quotes */
	uint64_t was_inside, may_open;    /* carried over from the last window */
};

static inline uint64_t
running_parity(uint64_t bits)
{
	for (unsigned shift = 1; shift < 64; shift *= 2)
		bits ^= bits << shift;
	return bits;
}

static inline void
look_at(struct window *w, struct dialect d, const char *p)
{
	uint64_t quotes = d.csv ? match64(p, '"') : 0, inside, before_opening;

	w->separators = match64(p, d.separator);
	w->terminators = match64(p, d.terminator);
	for (;;) {
		uint64_t stray;

		inside = running_parity(quotes) ^ w->was_inside;
		before_opening = w->separators | w->terminators | quotes;
		stray = quotes & inside & ~(before_opening << 1 | w->may_open);
		if (stray == 0)
			break;
		quotes ^= stray & -stray;
	}
	w->separators &= ~inside;
	w->terminators &= ~inside;
	w->was_inside = -(inside >> 63);
	w->may_open = before_opening >> 63;
}

size_t
csv_record_size(struct dialect d, struct bytes data, uint32_t *fields)
{
	struct window w = {.may_open = 1};

	*fields = 1;
	for (size_t at = 0; at < data.size; at += 64) {
		look_at(&w, d, data.data + at);
		for (uint64_t found = w.separators & (w.terminators ^ (w.terminators - 1));
		     found != 0; found &= found - 1)
			++*fields;
		if (w.terminators != 0) {
			at += (size_t)__builtin_ctzll(w.terminators);
			return at < data.size ? at + 1 : 0;
		}
	}
	return 0;
}

struct bytes
csv_take_field(struct dialect d, struct bytes *rest)
{
	const char *start = rest->data, *end = bytes_end(*rest), *at = start;

	/* A doubled quote is a close and an opening in one. */
	while (d.csv && at < end && *at == '"')
		at = MIN(scan_for(at + 1, end, '"') + 1, end);
	at = scan_for(at, end, d.separator);
	*rest = at < end ? bytes_between(at + 1, end) : (struct bytes){NULL, 0};
	return bytes_between(start, at);
}

bool
csv_skip_fields(struct dialect d, struct bytes *rest, uint32_t count)
{
	for (; count > 0 && rest->data != NULL; count--)
		csv_take_field(d, rest);
	return rest->data != NULL;
}

bool
csv_is_blank(struct dialect d, struct bytes record)
{
	for (size_t i = 0; i < record.size; i++)
		if (record.data[i] != d.separator && record.data[i] != ' ' &&
		    record.data[i] != '\t')
			return false;
	return true;
}

static bool
is_quoted(struct bytes field)
{
	return field.size > 0 && field.data[0] == '"';
}

struct bytes
csv_value(struct bytes field)
{
	if (is_quoted(field) &&
	    scan_for(field.data + 1, bytes_end(field), '"') == bytes_end(field) - 1)
		return (struct bytes){field.data + 1, field.size - 2};
	return field;
}

void
csv_add_plain(struct buffer *to, struct bytes value)
{
	const char *at = value.data, *end = bytes_end(value);

	while (at < end && *at == '"') {
		const char *close = scan_for(at + 1, end, '"');

		/* The second of a doubled quote is kept. */
		buffer_add(to, bytes_between(at == value.data ? at + 1 : at, close));
		at = MIN(close + 1, end);
	}
	buffer_add(to, bytes_between(at, end));
}

void
csv_add_field(struct dialect d, struct buffer *to, struct bytes value)
{
	size_t start = to->size, size, quotes = 0;
	bool special = false;
	char *from, *end;

	csv_add_plain(to, value);
	size = to->size - start;
	for (const char *at = to->data + start; at < to->data + to->size; at++) {
		quotes += *at == '"';
		special |= *at == d.separator || *at == d.terminator || *at == '\n' || *at == '\r';
	}
	if (!special && quotes == 0)
		return;
	/* Spread it out in place, from the back. */
	from = buffer_reserve(to, quotes + 2);
	end = from + quotes + 2;
	buffer_extend_to(to, end);
	for (*--end = '"'; size > 0; size--)
		if ((*--end = *--from) == '"')
			*--end = '"';
	*--end = '"';
}
