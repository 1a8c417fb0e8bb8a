#include "huffman.h"

#include "base/bytes.h"

struct leaf {
	uint16_t count, symbol;
};

/* One pass of a radix sort by count, which is quicker here than qsort. */
static void
sort_by_byte(const struct leaf *from, unsigned count, unsigned shift, struct leaf *to)
{
	uint16_t starts[256 + 1] = {0};

	for (unsigned i = 0; i < count; i++)
		starts[(uint8_t)(from[i].count >> shift) + 1]++;
	for (unsigned i = 1; i < 256; i++)
		starts[i] += starts[i - 1];
	for (unsigned i = 0; i < count; i++)
		to[starts[(uint8_t)(from[i].count >> shift)]++] = from[i];
}

/* Build the tree over sorted leaves whose counts are least or more. Returns its depth. */
static unsigned
find_sizes(const struct leaf *leaves, unsigned count, uint32_t least, struct code *codes)
{
	/* The leaves, and after them the inner nodes, which are made in order of weight. */
	uint32_t weights[2 * HUFFMAN_SYMBOLS_MOST] = {0};
	unsigned parents[2 * HUFFMAN_SYMBOLS_MOST] = {0}, depths[2 * HUFFMAN_SYMBOLS_MOST] = {0};
	const unsigned root = 2 * count - 2;
	unsigned leaf = 0, inner = count;

	for (unsigned i = 0; i < count; i++)
		weights[i] = MAX(leaves[i].count, least);
	for (unsigned node = count; node <= root; node++) {
		for (int i = 0; i < 2; i++) {
			const bool takes_leaf =
			    leaf < count && (inner == node || weights[leaf] <= weights[inner]);
			const unsigned child = takes_leaf ? leaf++ : inner++;

			weights[node] += weights[child];
			parents[child] = node;
		}
	}
	for (unsigned node = root; node-- > 0;)
		depths[node] = depths[parents[node]] + 1;
	for (unsigned i = 0; i < count; i++)
		codes[leaves[i].symbol].size = depths[i];
	return depths[0];
}

static uint32_t
reversed(uint32_t bits, uint32_t size)
{
	bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
	bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
	bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
	return (uint32_t)__builtin_bswap16((uint16_t)bits) >> (16 - size);
}

/* Codes are counted off by size, and then by symbol. */
static void
assign_bits(struct code *codes, unsigned symbols)
{
	uint32_t of_size[HUFFMAN_BITS_MOST + 1] = {0}, next[HUFFMAN_BITS_MOST + 1] = {0};

	for (unsigned i = 0; i < symbols; i++)
		of_size[codes[i].size]++;
	for (unsigned size = 1; size < HUFFMAN_BITS_MOST; size++)
		next[size + 1] = (next[size] + of_size[size]) << 1;
	for (unsigned i = 0; i < symbols; i++)
		if (codes[i].size > 0)
			codes[i].bits = reversed(next[codes[i].size]++, codes[i].size);
}

void
huffman_codes(const uint32_t *counts, unsigned symbols, unsigned longest, struct code *codes)
{
	struct leaf leaves[HUFFMAN_SYMBOLS_MOST], half_sorted[HUFFMAN_SYMBOLS_MOST] = {0};
	unsigned count = 0;

	memset(codes, 0, symbols * sizeof *codes);
	for (unsigned i = 0; i < symbols; i++)
		if (counts[i] > 0)
			leaves[count++] = (struct leaf){(uint16_t)counts[i], (uint16_t)i};
	/* Decoders want a complete code, which takes two symbols. */
	for (unsigned i = 0; count < 2; i++)
		if (counts[i] == 0)
			leaves[count++] = (struct leaf){0, (uint16_t)i};
	sort_by_byte(leaves, count, 0, half_sorted);
	sort_by_byte(half_sorted, count, 8, leaves);
	/* Taking the rarest symbols to be more common makes the tree shallower. */
	for (uint32_t least = 1; find_sizes(leaves, count, least, codes) > longest; least *= 2)
		continue;
	assign_bits(codes, symbols);
}
