/* field.h - find fields and keys in a padded line that comes without its terminator. */
#pragma once

#include "base/scan.h"
#include "key/order.h"

static inline bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n';
}

static inline const char *
skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at++;
	return at;
}

/* Field n, counted from 1. False if the line has fewer. */
static inline bool
find_field(const struct order *o, struct bytes line, uint32_t n, struct bytes *field)
{
	const char *end = bytes_end(line), *start = scan_past(line.data, end, o->separator, n - 1);

	if (start == NULL)
		return false;
	*field = bytes_between(start, scan_for(start, end, o->separator));
	return true;
}

/* The stretch of line that key selects, exactly as sort -t does. */
struct bytes find_key(const struct order *o, const struct key_definition *key, struct bytes line);

/* The key of a line under a plain order. */
static inline struct bytes
find_plain_key(const struct order *o, struct bytes line)
{
	if (o->first_field)
		return bytes_between(line.data, scan_for(line.data, bytes_end(line), o->separator));
	return find_key(o, &o->keys[0], line);
}

/* Append the first count keys as they are written in line, with separators between them. */
void add_key_label(const struct order *o, struct bytes line, uint32_t count, struct buffer *to);
