#include "key/field.h"

static const char *
skip_fields(const struct order *o, const char *from, const char *end, uint32_t count)
{
	const char *start = scan_past(from, end, o->separator, count);

	return start != NULL ? start : end;
}

/* As in sort, blanks and bytes are counted past the field's end, but not the line's. */
static const char *
step_into(const char *field, const char *end, bool blanks_first, uint32_t bytes)
{
	if (blanks_first)
		field = skip_blanks(field, end);
	return field + MIN(bytes, (size_t)(end - field));
}

struct bytes
find_key(const struct order *o, const struct key_definition *key, struct bytes line)
{
	const char *end = bytes_end(line), *stop = end;
	const char *field = skip_fields(o, line.data, end, key->start.field - 1);
	const char *start = step_into(field, end, key->start.skip_blanks, key->start.byte - 1);

	if (key->end.field > 0) {
		if (key->end.field >= key->start.field)
			field = skip_fields(o, field, end, key->end.field - key->start.field);
		else
			field = skip_fields(o, line.data, end, key->end.field - 1);
		if (key->end.byte == 0)
			stop = scan_for(field, end, o->separator);
		else
			stop = step_into(field, end, key->end.skip_blanks, key->end.byte);
	}
	return bytes_between(start, MAX(start, stop));
}

void
add_key_label(const struct order *o, struct bytes line, uint32_t count, struct buffer *to)
{
	for (uint32_t i = 0; i < count; i++) {
		if (i > 0)
			buffer_add_byte(to, o->separator);
		buffer_add_padded(to, find_key(o, &o->keys[i], line));
	}
}
