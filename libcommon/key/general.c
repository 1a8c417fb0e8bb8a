#include "key/general.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "key/numeral.h"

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

/* One operation on two exact numbers rounds just as strtold does, in less time. */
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

void
general_encode(struct bytes text, struct buffer *to)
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
