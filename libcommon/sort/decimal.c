#include "sort/decimal.h"

#include <float.h>
#include <inttypes.h>

enum { LIMB_DIGITS = 18, LIMBS = 8, MEAN_EXTRA_DIGITS = 12 };
/* Fewer than 10^17 numbers are ever added, so a sum has at most so many more digits. */
enum { SUM_EXTRA_DIGITS = 17 };

__extension__ typedef __int128 int128;

/* Fixed point, low limb first. Only the top limb is ever negative. */
struct wide {
	int64_t limbs[LIMBS];
};

static const int64_t powers[LIMB_DIGITS + 1] = {1,
                                                10,
                                                100,
                                                1000,
                                                10000,
                                                100000,
                                                1000000,
                                                10000000,
                                                100000000,
                                                1000000000,
                                                10000000000,
                                                100000000000,
                                                1000000000000,
                                                10000000000000,
                                                100000000000000,
                                                1000000000000000,
                                                10000000000000000,
                                                100000000000000000,
                                                1000000000000000000};
#define LIMB_BASE powers[LIMB_DIGITS]

/* Nearly every number is a few digits, perhaps with a sign and a point. */
static bool
parse_small(struct bytes text, struct addend *a)
{
	const char *end = bytes_end(text), *point = NULL;
	bool negative = text.size > 0 && text.data[0] == '-';
	const char *start = text.data + negative;
	int64_t n = 0;

	if (text.size > LIMB_DIGITS)
		return false;
	for (const char *at = start; at < end; at++) {
		if (is_digit(*at))
			n = 10 * n + (*at - '0');
		else if (*at == '.' && point == NULL)
			point = at;
		else
			return false;
	}
	a->mantissa = negative ? -n : n;
	a->scale = point != NULL ? (uint32_t)(end - point - 1) : 0;
	return end - start > (point != NULL);
}

enum addend_status
addend_parse_any(struct bytes text, bool is_sum, struct addend *a)
{
	const struct numeral *n = &a->numeral;
	int64_t scale;

	if ((a->small = parse_small(text, a)))
		return ADDEND_GOOD;
	if (!numeral_parse(text, &a->numeral))
		return ADDEND_NOT_A_NUMBER;
	scale = (int64_t)n->fraction.size - n->exponent;
	if (scale > DECIMAL_DIGITS ||
	    (int64_t)n->whole.size + n->exponent > DECIMAL_DIGITS + (is_sum ? SUM_EXTRA_DIGITS : 0))
		return ADDEND_TOO_LONG;
	a->scale = (uint32_t)MAX(scale, 0);
	return ADDEND_GOOD;
}

/* The quotient is rounded correctly only if both its terms are exact. */
double
addend_nearest_fraction(const struct addend *a)
{
	return imaxabs(a->mantissa) >> DBL_MANT_DIG == 0
	           ? (double)a->mantissa / (double)powers[a->scale]
	           : NAN;
}

static void
normalise(struct wide *w)
{
	for (size_t i = 0; i + 1 < LIMBS; i++) {
		int64_t carry = w->limbs[i] / LIMB_BASE - (w->limbs[i] % LIMB_BASE < 0);

		w->limbs[i] -= carry * LIMB_BASE;
		w->limbs[i + 1] += carry;
	}
}

/* Add n times ten to the power. */
static void
wide_add(struct wide *w, int64_t n, int64_t power)
{
	size_t place = (size_t)(power + DECIMAL_DIGITS);
	int128 shifted = (int128)n * powers[place % LIMB_DIGITS];

	w->limbs[place / LIMB_DIGITS] += (int64_t)(shifted % LIMB_BASE);
	w->limbs[place / LIMB_DIGITS + 1] += (int64_t)(shifted / LIMB_BASE);
	normalise(w);
}

static void
wide_add_numeral(struct wide *w, const struct numeral *n)
{
	for (size_t i = 0; i < numeral_digit_count(n);) {
		size_t stop = MIN(i + LIMB_DIGITS, numeral_digit_count(n));
		int64_t digits = 0;

		for (; i < stop; i++)
			digits = 10 * digits + numeral_digit(n, i);
		wide_add(w, n->negative ? -digits : digits,
		         (int64_t)n->whole.size - (int64_t)stop + n->exponent);
	}
}

/* All of a sum as one wide number. */
static struct wide
widen(const struct sum *s, const struct buffer *heap)
{
	struct wide w = {0};

	if (s->carried_at != 0)
		memcpy(&w, heap->data + s->carried_at, sizeof w);
	wide_add(&w, s->mantissa, -(int64_t)s->scale);
	return w;
}

static bool
rescale(int64_t n, uint32_t places, int64_t *result)
{
	return places <= LIMB_DIGITS && !__builtin_mul_overflow(n, powers[places], result);
}

void
sum_add_any(struct sum *s, const struct addend *a, struct buffer *heap)
{
	uint32_t scale = MAX(s->scale, a->scale);
	int64_t ours, theirs;
	struct wide w;

	if (a->small && rescale(s->mantissa, scale - s->scale, &ours) &&
	    rescale(a->mantissa, scale - a->scale, &theirs) &&
	    !__builtin_add_overflow(ours, theirs, &ours)) {
		s->mantissa = ours;
		s->scale = scale;
		return;
	}
	w = widen(s, heap);
	if (a->small)
		wide_add(&w, a->mantissa, -(int64_t)a->scale);
	else
		wide_add_numeral(&w, &a->numeral);
	if (s->carried_at == 0) {
		s->carried_at = (uint32_t)heap->size;
		buffer_extend_to(heap, buffer_reserve(heap, sizeof w) + sizeof w);
	}
	memcpy(heap->data + s->carried_at, &w, sizeof w);
	s->mantissa = 0;
	s->scale = scale;
}

/* Turn the digits from start on, of which the last scale are decimals, into a number. */
static void
place_point(struct buffer *b, size_t start, size_t scale, bool negative)
{
	char digits[2 * LIMBS * LIMB_DIGITS];
	struct bytes rest = {digits, b->size - start};

	memcpy(digits, b->data + start, rest.size);
	b->size = start;
	while (rest.size > 0 && rest.data[0] == '0')
		rest = bytes_after(rest, 1);
	if (negative && rest.size > 0)
		buffer_add_byte(b, '-');
	buffer_add(b, rest.size > scale ? bytes_head(rest, rest.size - scale) : bytes_of("0"));
	if (scale > 0)
		buffer_add_byte(b, '.');
	for (size_t i = scale; i > 0; i--)
		buffer_add_byte(b, (char)(i > rest.size ? '0' : rest.data[rest.size - i]));
}

void
sum_print(const struct sum *s, const struct buffer *heap, struct buffer *to)
{
	size_t start = to->size;
	bool negative = s->mantissa < 0;

	if (s->carried_at == 0) {
		buffer_add_decimal(to, negative ? -(uint64_t)s->mantissa : (uint64_t)s->mantissa);
		if (!negative && s->scale == 0)
			return;
	} else {
		struct wide w = widen(s, heap);

		negative = w.limbs[LIMBS - 1] < 0;
		for (size_t i = 0; negative && i < LIMBS; i++)
			w.limbs[i] = -w.limbs[i];
		normalise(&w);
		for (size_t i = LIMBS; i-- > 0;)
			buffer_printf(to, "%0*" PRId64, LIMB_DIGITS, w.limbs[i]);
		to->size -= DECIMAL_DIGITS - s->scale;
	}
	place_point(to, start, s->scale, negative);
}

void
print_mean(const struct numeral *total, uint64_t count, struct buffer *to)
{
	size_t start = to->size, digits = numeral_digit_count(total);
	size_t scale = total->fraction.size + MEAN_EXTRA_DIGITS;
	uint64_t remainder = 0;
	char *last;

	/* Long division, after a zero that rounding may carry into. */
	buffer_add_byte(to, '0');
	for (size_t i = 0; i < digits + MEAN_EXTRA_DIGITS; i++) {
		if (i >= digits && remainder == 0) {
			scale -= digits + MEAN_EXTRA_DIGITS - i;
			break;
		}
		remainder = 10 * remainder + (i < digits ? numeral_digit(total, i) : 0);
		buffer_add_byte(to, (char)('0' + remainder / count));
		remainder %= count;
	}
	if (2 * remainder >= count) {
		for (last = to->data + to->size - 1; *last == '9'; last--)
			*last = '0';
		++*last;
	}
	for (; scale > 0 && to->data[to->size - 1] == '0'; scale--)
		to->size--;
	place_point(to, start, scale, total->negative);
}
