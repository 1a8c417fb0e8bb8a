/* decimal.h - exact sums of decimal numbers. */
#pragma once

#include "key/numeral.h"

/* A number that is added may have this many digits on each side of the point. */
enum { DECIMAL_DIGITS = 54 };
/* A sum may take this much from its heap, once. */
enum { SUM_HEAP_MOST = 72 };

/* A number that is ready to be added. It points into the text that it was read from. */
struct addend {
	int64_t mantissa; /* if small: the number times ten to the scale */
	uint32_t scale;   /* digits after the point */
	bool small;
	struct numeral numeral; /* if not */
};

/* Zeroed, it is 0. What outgrows the mantissa is carried into a heap, which must not be empty. */
struct sum {
	int64_t mantissa;
	uint32_t scale;
	uint32_t carried_at; /* 0 if nothing was */
};

enum addend_status { ADDEND_GOOD, ADDEND_NOT_A_NUMBER, ADDEND_TOO_LONG };

/* A partial sum may be larger than any number that went into it. */
enum addend_status addend_parse(struct bytes text, bool is_sum, struct addend *a);
void sum_add(struct sum *s, const struct addend *a, struct buffer *heap);
/* Append the sum with as many decimals as the number with the most had. */
void sum_print(const struct sum *s, const struct buffer *heap, struct buffer *to);
/* Append total / count, to 12 more decimals than total has, less trailing zeros. */
void print_mean(const struct numeral *total, uint64_t count, struct buffer *to);
