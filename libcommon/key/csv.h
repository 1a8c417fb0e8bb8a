/*
 * csv.h - records and fields of padded CSV text.
 *
 * A quote opens only at the start of a field; elsewhere, as in 5" disk, it is an ordinary byte.
 */
#pragma once

#include "base/buffer.h"

struct dialect {
	char separator, terminator;
	bool csv;
};

/* The size of the first record with its terminator, or 0 if it does not end within data. */
size_t csv_record_size(struct dialect d, struct bytes data, uint32_t *fields);
/* Take the next field, as it is written, off a record. rest->data is NULL after the last. */
struct bytes csv_take_field(struct dialect d, struct bytes *rest);
/* Drop that many fields. False if the record has no more than that. */
bool csv_skip_fields(struct dialect d, struct bytes *rest, uint32_t count);
/* Does a record hold nothing but separators and blanks, as spreadsheets save an empty row? */
bool csv_is_blank(struct dialect d, struct bytes record);

/*
 * A field's value without a copy: its outer quotes are dropped unless there are more inside. So a
 * value that starts with a quote is still as written, and the two functions below know that.
 */
struct bytes csv_value(struct bytes field);
void csv_add_plain(struct buffer *to, struct bytes value);
/* Append a value as a field, with quotes only if it needs them. */
void csv_add_field(struct dialect d, struct buffer *to, struct bytes value);
