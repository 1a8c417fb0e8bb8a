#include "key/encode.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "key/field.h"
#include "key/numeral.h"
#include "key/version.h"

static inline bool
needs_escapes(struct bytes text)
{
	for (size_t i = 0; i < text.size; i += 16) {
		uint32_t found = match16(text.data + i, 0) | match16(text.data + i, 1);

		if (found != 0)
			return i + (size_t)__builtin_ctz(found) < text.size;
	}
	return false;
}

/* Byte 0 ends the text, so 0 and 1 within it become 1 1 and 1 2. */
static char *
put_escaped(char *at, struct bytes text, bool fold)
{
	for (size_t i = 0; i < text.size; i++) {
		uint8_t c = (uint8_t)text.data[i];

		if (c <= 1) {
			*at++ = 1;
			c++;
		}
		*at++ = (char)(c - (fold & ((uint8_t)(c - 'a') <= 'z' - 'a')) * ('a' - 'A'));
	}
	return at;
}

inline __attribute__((always_inline)) void
encode_text(struct bytes text, bool fold, struct buffer *to)
{
	char *at = buffer_reserve(to, 2 * text.size + 1);

	at = fold || needs_escapes(text) ? put_escaped(at, text, fold) : copy_padded(at, text);
	*at++ = 0;
	buffer_extend_to(to, at);
}

static void
encode_numeric(struct bytes text, struct buffer *to)
{
	struct numeral n;

	numeral_scan(text, &n);
	numeral_encode(&n, to);
}

/* The unit decides before the number does, as in sort -h: 2000K is less than 1M. */
static void
encode_human(struct bytes text, bool fold, struct buffer *to)
{
	static const char units[] = "KMGTPEZY";
	struct numeral n;
	const char *after = numeral_scan(text, &n), *unit = NULL;
	int power = 0;

	if (after < bytes_end(text) && !numeral_is_zero(&n))
		unit = memchr(units, fold || *after == 'k' ? toupper((uint8_t)*after) : *after,
		              sizeof units - 1);
	if (unit != NULL)
		power = (int)(unit - units) + 1;
	buffer_add_byte(to, (char)(0x80 + (n.negative ? -power : power)));
	numeral_encode(&n, to);
}

/* The binary exponent, then 16 bits at a time, each with a byte that says whether more follow. */
static void
encode_magnitude(long double value, struct buffer *to)
{
	int exponent = INT16_MAX;
	long double rest = isinf(value) ? 0 : frexpl(value, &exponent);
	uint64_t bits = (uint64_t)(exponent - INT16_MIN) << 48;

	for (unsigned held = 1;; held--, bits <<= 16) {
		bool more;

		if (held == 0) {
			/* By way of a double, which may round up: x87 is slow to truncate. */
			int64_t whole = (int64_t)(double)(rest *= 0x1p32L);

			whole -= whole > rest;
			rest -= whole;
			bits = (uint64_t)whole << 32;
			held = 2;
		}
		more = bits << 16 != 0 || rest != 0;
		buffer_add_byte(to, (char)(bits >> 56));
		buffer_add_byte(to, (char)(bits >> 48));
		buffer_add_byte(to, (char)more);
		if (!more)
			return;
	}
}

/* One operation on two exact numbers rounds just as strtold does, which is ten times as slow. */
static bool
read_short_decimal(struct bytes text, long double *value)
{
	enum { EXACT_DIGITS = 19, EXACT_POWER = 27 };
	long double power = 1, square = 10;
	uint64_t digits = 0;
	struct numeral n;
	int64_t exponent;

	if (!numeral_parse(text, &n) || numeral_digit_count(&n) > EXACT_DIGITS ||
	    imaxabs(exponent = n.exponent - (int64_t)n.fraction.size) > EXACT_POWER)
		return false;
	for (size_t i = 0; i < numeral_digit_count(&n); i++)
		digits = 10 * digits + numeral_digit(&n, i);
	for (intmax_t left = imaxabs(exponent); left > 0; left /= 2, square *= square)
		power *= left % 2 == 1 ? square : 1;
	*value = (exponent < 0 ? digits / power : digits * power) * (n.negative ? -1 : 1);
	return true;
}

/* False if the text does not start with a number. */
static bool
read_general(struct bytes text, struct buffer *room, long double *value)
{
	char *string, *end;

	if (read_short_decimal(text, value))
		return true;
	*copy_padded(string = buffer_reserve(room, text.size), text) = '\0';
	*value = strtold(string, &end);
	return end != string;
}

static void
encode_general(struct bytes text, struct buffer *to)
{
	enum { NOT_A_NUMBER, NAN_VALUE, NEGATIVE, ZERO, POSITIVE };
	const size_t start = to->size + 1;
	long double value;
	const bool is_number = read_general(text, to, &value);

	if (!is_number || isnan(value) || value == 0) {
		buffer_add_byte(to, (char)(!is_number   ? NOT_A_NUMBER
		                           : value == 0 ? ZERO
		                                        : NAN_VALUE));
		return;
	}
	buffer_add_byte(to, value < 0 ? NEGATIVE : POSITIVE);
	encode_magnitude(value < 0 ? -value : value, to);
	if (value < 0)
		invert_from(to, start);
}

static inline __attribute__((always_inline)) void
encode_value(const struct key_definition *key, struct bytes text, struct buffer *to)
{
	switch (key->kind) {
	case KEY_BYTES:
		encode_text(text, key->fold, to);
		break;
	case KEY_NUMERIC:
		encode_numeric(text, to);
		break;
	case KEY_GENERAL:
		encode_general(text, to);
		break;
	case KEY_HUMAN:
		encode_human(text, key->fold, to);
		break;
	case KEY_VERSION:
		version_encode(text, key->fold, to);
		break;
	}
}

static int
encode_column(const struct key_definition *key, struct bytes value, struct buffer *to,
              struct error *e)
{
	struct buffer plain = {0};
	struct numeral n;

	if (key->start.skip_blanks)
		value = bytes_between(skip_blanks(value.data, bytes_end(value)), bytes_end(value));
	if (key->kind == KEY_NUMERIC && value.size > 0) {
		if (!numeral_parse(value, &n))
			return fail(e, FAULT_DATA,
			            "\"%s\" is not a number, which the key at field %" PRIu32
			            " needs",
			            show(value).text, key->start.field);
		numeral_encode(&n, to);
		return 0;
	}
	if (value.size > 0 && value.data[0] == '"') {
		csv_add_plain(&plain, value);
		value = buffer_bytes(&plain);
	}
	encode_value(key, value, to);
	if (plain.data != NULL)
		buffer_free(&plain);
	return 0;
}

/* Columns are compared one by one. Where their number can vary, a byte says whether more follow. */
static int
encode_columns(const struct order *o, const struct key_definition *key, struct bytes line,
               struct buffer *to, struct error *e)
{
	struct key_columns columns;
	struct bytes value;

	if (key->start.field == key->end.field && find_field(o, line, key->start.field, &value))
		return encode_column(key, value, to, e);
	columns = key_columns(o, key, line);
	if (columns.rest.data == NULL)
		return fail_missing_field(o, line, key->start.field, e);
	while (next_key_column(o, &columns, &value)) {
		if (encode_column(key, value, to, e) < 0)
			return -1;
		if (key->end.field == 0)
			buffer_add_byte(to, (char)(columns.rest.data != NULL));
	}
	return key->end.field == 0 || columns.left == 0
	           ? 0
	           : fail_missing_field(o, line, key->end.field, e);
}

ssize_t
encode_keys(const struct order *o, struct bytes line, uint32_t count, struct buffer *to,
            struct error *e)
{
	size_t start = to->size, partition_size = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct key_definition *key = &o->keys[i];
		size_t key_start = to->size;

		if (!o->dialect.csv)
			encode_value(key, find_key(o, key, line), to);
		else if (encode_columns(o, key, line, to, e) < 0)
			return -1;
		if (key->reverse)
			invert_from(to, key_start);
		if (i < o->partition_keys)
			partition_size = to->size - start;
	}
	return (ssize_t)partition_size;
}
