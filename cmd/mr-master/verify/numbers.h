/* numbers.h - tell the last digits of floating-point sums from real differences. */
#pragma once

#include "base/error.h"
#include "record/csv.h"

/* What the lines that were summed say about the error to expect. Integers count for nothing. */
struct precision {
	uint32_t digits; /* the most significant digits of any number */
	double largest;  /* magnitude */
	bool has_negatives;
	uint64_t columns; /* a bit for each field, modulo 64, that has held a fraction */
	size_t fields;    /* in the last line */
	uint64_t lines;   /* in the last file */
};

/* Take in the numbers in a file of lines. */
int precision_add(struct precision *p, const char *path, struct dialect d, struct error *e)
    MUST_CHECK;
/* Do two unequal lines differ only as the order of a floating-point sum can make them? */
bool differ_by_rounding(const struct precision *p, char separator, struct bytes a, struct bytes b);
