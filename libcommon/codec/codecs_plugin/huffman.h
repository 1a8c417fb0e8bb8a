/* huffman.h - the prefix codes of deflate. */
#pragma once

#include <stdint.h>

enum { HUFFMAN_SYMBOLS_MOST = 286, HUFFMAN_BITS_MOST = 15 };

/* The first bit to be sent is the lowest. */
struct code {
	uint32_t bits, size;
};

/*
 * Give a code of at most longest bits to each symbol that has a count, and to two at least. No
 * count is over 65,535.
 */
void huffman_codes(const uint32_t *counts, unsigned symbols, unsigned longest, struct code *codes);
