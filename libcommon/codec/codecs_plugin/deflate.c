#include "deflate.h"

#include "base/memory.h"
#include "huffman.h"

enum { MATCH_LEAST = 4, MATCH_MOST = 258, DISTANCE_MOST = 32768, HASH_BITS = 13 };
/* One alphabet has the bytes, the end and the lengths; one the distances; one the codes' sizes. */
enum { END_OF_BLOCK = 256, FIRST_LENGTH, SYMBOLS = 286, DISTANCE_SYMBOLS = 30 };
enum { FEW_ZEROS = 17, MANY_ZEROS, SIZE_SYMBOLS, SIZE_BITS_MOST = 7 };
/* Four literals, or one match, then fit in a word beside the bits left over from before. */
enum { CODE_BITS_MOST = 14, DISTANCE_BITS_MOST = 10 };
/* The first three bits of a stream's last block. */
enum { LAST_STORED = 1, LAST_DYNAMIC = 5 };

/* Some literals, and then a copy of earlier bytes. */
struct match {
	uint16_t literals, length;
	uint16_t distance_symbol, distance_extra;
};

struct deflater {
	uint16_t last_seen[1 << HASH_BITS];
	uint32_t counts[SYMBOLS], length_counts[MATCH_MOST + 1], distance_counts[DISTANCE_SYMBOLS];
	/* A length's code includes its extra bits. */
	struct code codes[SYMBOLS], length_codes[MATCH_MOST + 1], distance_codes[DISTANCE_SYMBOLS];
	size_t match_count;
	struct match matches[DEFLATE_PLAIN_MOST / MATCH_LEAST];
};

/* A number as a symbol and the bits that follow its code. */
struct coded {
	uint32_t symbol;
	struct code extra;
};

struct bit_writer {
	char *to;
	uint64_t bits, count;
};

void *
deflater_new(void)
{
	return reallocate(NULL, 1, sizeof(struct deflater));
}

/* Lengths and distances both have 2^precision symbols for each power of two. */
static inline struct coded
code_number(uint32_t n, uint32_t precision)
{
	const uint32_t size = (31 ^ (uint32_t)__builtin_clz(n | 1u << precision)) - precision;

	return (struct coded){(size << precision) + (n >> size), {n - (n >> size << size), size}};
}

static struct coded
code_length(uint32_t length)
{
	struct coded c = code_number(length - 3, 2);

	c.symbol += FIRST_LENGTH;
	return length == MATCH_MOST ? (struct coded){SYMBOLS - 1} : c;
}

static inline uint32_t
distance_extra_size(uint32_t symbol)
{
	return MAX(symbol / 2, 1) - 1;
}

/* Note the offset of the five bytes that start a word, and return where they may have been last. */
static inline size_t
exchange(struct deflater *d, uint64_t word, size_t at)
{
	uint16_t *slot = &d->last_seen[word * (0x9e3779b97f4a7c15u << 24) >> (64 - HASH_BITS)];
	const size_t before = *slot;

	*slot = (uint16_t)at;
	return before;
}

/* Reads up to eight bytes more than most. */
static inline size_t
common_size(const char *a, const char *b, size_t most)
{
	for (size_t size = 0; size < most; size += 8) {
		const uint64_t differs = load64(a + size) ^ load64(b + size);

		if (differs != 0)
			return MIN(size + (size_t)__builtin_ctzll(differs) / 8, most);
	}
	return most;
}

/*
 * Take the first match that turns up, and count the symbols. Every offset among the literals is
 * noted, but only every second one is tried, which costs a match one byte at most.
 */
static void
find_matches(struct deflater *d, struct bytes data)
{
	/* Words are read whole, so the last bytes are always literals. */
	const size_t end = data.size - MIN(data.size, 16);
	struct match *m = d->matches;
	size_t at = 1, done = 0;

	d->counts[(uint8_t)data.data[0]]++;
	while (at < end) {
		const uint64_t word = load64(data.data + at);
		const size_t from = exchange(d, word, at);
		struct coded distance;
		size_t length;

		exchange(d, word >> 8, at + 1);
		if (load32(data.data + from) != (uint32_t)word || at - from > DISTANCE_MOST) {
			d->counts[(uint8_t)word]++;
			d->counts[(uint8_t)(word >> 8)]++;
			at += 2;
			continue;
		}
		length = MATCH_LEAST + common_size(data.data + from + MATCH_LEAST,
		                                   data.data + at + MATCH_LEAST,
		                                   MIN(end - at, MATCH_MOST - MATCH_LEAST));
		distance = code_number((uint32_t)(at - from - 1), 1);
		d->length_counts[length]++;
		d->distance_counts[distance.symbol]++;
		*m++ = (struct match){(uint16_t)(at - done), (uint16_t)length,
		                      (uint16_t)distance.symbol, (uint16_t)distance.extra.bits};
		done = at += length;
	}
	for (; at < data.size; at++)
		d->counts[(uint8_t)data.data[at]]++;
	d->counts[END_OF_BLOCK]++;
	d->match_count = (size_t)(m - d->matches);
}

static inline struct code
joined(struct code first, struct code second)
{
	return (struct code){first.bits | second.bits << first.size, first.size + second.size};
}

/* Returns how many bits the symbols will take. */
static size_t
make_codes(struct deflater *d)
{
	size_t bits = 0;

	for (uint32_t length = MATCH_LEAST; length <= MATCH_MOST; length++)
		d->counts[code_length(length).symbol] += d->length_counts[length];
	huffman_codes(d->counts, SYMBOLS, CODE_BITS_MOST, d->codes);
	huffman_codes(d->distance_counts, DISTANCE_SYMBOLS, DISTANCE_BITS_MOST, d->distance_codes);
	for (uint32_t length = MATCH_LEAST; length <= MATCH_MOST; length++) {
		const struct coded c = code_length(length);

		d->length_codes[length] = joined(d->codes[c.symbol], c.extra);
		bits += (size_t)d->length_counts[length] * d->length_codes[length].size;
	}
	for (uint32_t i = 0; i <= END_OF_BLOCK; i++)
		bits += (size_t)d->counts[i] * d->codes[i].size;
	for (uint32_t i = 0; i < DISTANCE_SYMBOLS; i++)
		bits += (size_t)d->distance_counts[i] *
		        (d->distance_codes[i].size + distance_extra_size(i));
	return bits;
}

/* No more than 56 bits may be added between two flushes. */
static inline void
add(struct bit_writer *w, struct code c)
{
	w->bits |= (uint64_t)c.bits << w->count;
	w->count += c.size;
}

static inline void
flush(struct bit_writer *w)
{
	store64(w->to, w->bits);
	w->to += w->count / 8;
	w->bits >>= w->count & ~7u;
	w->count %= 8;
}

static void
put(struct bit_writer *w, struct code c)
{
	add(w, c);
	flush(w);
}

/* Code the sizes of some codes, with runs of zeros shortened. Returns the end of the list. */
static struct coded *
list_sizes(const struct code *codes, uint32_t count, struct coded *to)
{
	for (uint32_t i = 0, zeros; i < count; i += zeros < 3 ? 1 : zeros) {
		for (zeros = 0; i + zeros < count && zeros < 138 && codes[i + zeros].size == 0;)
			zeros++;
		*to++ = zeros < 3    ? (struct coded){codes[i].size}
		        : zeros < 11 ? (struct coded){FEW_ZEROS, {zeros - 3, 3}}
		                     : (struct coded){MANY_ZEROS, {zeros - 11, 7}};
	}
	return to;
}

static void
put_header(const struct deflater *d, struct bit_writer *w)
{
	static const uint8_t order[SIZE_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
	                                            11, 4,  12, 3, 13, 2, 14, 1, 15};
	struct coded sizes[SYMBOLS + DISTANCE_SYMBOLS];
	const struct coded *end =
	    list_sizes(d->distance_codes, DISTANCE_SYMBOLS, list_sizes(d->codes, SYMBOLS, sizes));
	uint32_t counts[SIZE_SYMBOLS] = {0};
	struct code codes[SIZE_SYMBOLS];

	for (const struct coded *s = sizes; s < end; s++)
		counts[s->symbol]++;
	huffman_codes(counts, SIZE_SYMBOLS, SIZE_BITS_MOST, codes);
	put(w, (struct code){LAST_DYNAMIC, 3});
	put(w, (struct code){SYMBOLS - FIRST_LENGTH, 5});
	put(w, (struct code){DISTANCE_SYMBOLS - 1, 5});
	put(w, (struct code){SIZE_SYMBOLS - 4, 4});
	for (size_t i = 0; i < SIZE_SYMBOLS; i++)
		put(w, (struct code){codes[order[i]].size, 3});
	for (const struct coded *s = sizes; s < end; s++)
		put(w, joined(codes[s->symbol], s->extra));
}

static inline void
put_literals(const struct deflater *d, const uint8_t *at, size_t count, struct bit_writer *w)
{
	for (; count >= 4; count -= 4, at += 4) {
		add(w, d->codes[at[0]]);
		add(w, d->codes[at[1]]);
		add(w, d->codes[at[2]]);
		add(w, d->codes[at[3]]);
		flush(w);
	}
	for (; count > 0; count--)
		add(w, d->codes[*at++]);
	flush(w);
}

static char *
put_symbols(const struct deflater *d, struct bytes data, struct bit_writer w)
{
	const uint8_t *at = (const uint8_t *)data.data;

	for (const struct match *m = d->matches, *end = m + d->match_count; m < end; m++) {
		if (m->literals > 0)
			put_literals(d, at, m->literals, &w);
		add(&w, d->length_codes[m->length]);
		add(&w, d->distance_codes[m->distance_symbol]);
		add(&w, (struct code){m->distance_extra, distance_extra_size(m->distance_symbol)});
		flush(&w);
		at += m->literals + m->length;
	}
	put_literals(d, at, (size_t)((const uint8_t *)bytes_end(data) - at), &w);
	put(&w, d->codes[END_OF_BLOCK]);
	return w.to + (w.count > 0);
}

static char *
put_stored(struct bytes data, char *to)
{
	to[0] = LAST_STORED;
	store32(to + 1, (uint32_t)(data.size | ~data.size << 16));
	return mempcpy(to + DEFLATE_GROWTH, data.data, data.size);
}

char *
deflate_block(struct deflater *d, struct bytes data, char *to)
{
	struct bit_writer w = {to};
	size_t bits;

	memset(d, 0, offsetof(struct deflater, codes));
	find_matches(d, data);
	bits = make_codes(d);
	put_header(d, &w);
	return (size_t)(w.to - to) + (w.count + bits + 7) / 8 < DEFLATE_GROWTH + data.size
	           ? put_symbols(d, data, w)
	           : put_stored(data, to);
}
