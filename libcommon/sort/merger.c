#include "sort/merger.h"

#include <stdlib.h>

#include "base/memory.h"

/*
 * Keys are ranked by offset-value codes. A key is cut into columns, and its code says in which it
 * first differs from a smaller key, the last that beat it, and what it has there. Codes against
 * one key compare as their keys do, so a match is one comparison however much the keys share.
 */
enum { COLUMN = 6, LAST_COLUMN = 4095, SIZE_BITS = 3, VALUE_BITS = 8 * COLUMN + SIZE_BITS };

/* Above every code: the reader has nothing more in the current partition. */
#define RESTING UINT64_MAX

/* The code of a key against one that shares so many bytes with it. */
static inline uint64_t
code_of(struct bytes key, size_t shared)
{
	const size_t column = MIN(shared / COLUMN, LAST_COLUMN);
	const size_t size = MIN(key.size - column * COLUMN, COLUMN);
	const uint64_t value =
	    __builtin_bswap64(load64(key.data + column * COLUMN)) & ~(UINT64_MAX >> 8 * size);

	return (uint64_t)(LAST_COLUMN - column) << VALUE_BITS | value >> (64 - VALUE_BITS) | size;
}

/* before is the key that was given last. */
static inline struct contender
contender(const struct merger *m, size_t reader, struct bytes before)
{
	const struct group *g = &m->readers[reader].group;

	if (!m->live[reader] || g->partition != m->partition)
		return (struct contender){RESTING, reader};
	return (struct contender){
	    code_of(g->key, shared_size(before.data, g->key.data, MIN(before.size, g->key.size))),
	    reader};
}

/* Look further if the keys go on, and give the loser its code against the winner. */
static struct contender
break_tie(const struct merger *m, struct contender *node, struct contender rising)
{
	const struct contender pair[] = {*node, rising};
	bool rising_wins = rising.reader < node->reader;

	if (rising.code % (1 << SIZE_BITS) == COLUMN) {
		const struct bytes keys[] = {m->readers[node->reader].group.key,
		                             m->readers[rising.reader].group.key};
		const size_t known = (LAST_COLUMN + 1 - (rising.code >> VALUE_BITS)) * COLUMN;
		const size_t shared =
		    known + shared_size(keys[0].data + known, keys[1].data + known,
		                        MIN(keys[0].size, keys[1].size) - known);
		const int order = key_compare_after(keys[1], keys[0], shared);

		rising_wins = order < (int)rising_wins;
		rising.code = code_of(keys[!rising_wins], shared);
	}
	*node = (struct contender){rising.code, pair[!rising_wins].reader};
	return pair[rising_wins];
}

/* Leave the loser at the node and return the winner. Who wins is a coin toss, so do not branch. */
static inline struct contender
play(const struct merger *m, struct contender *node, struct contender rising)
{
	struct contender waiting = *node;
	uint64_t swap = -(uint64_t)(waiting.code < rising.code), codes, readers;

	if (__builtin_expect(waiting.code == rising.code, 0))
		return break_tie(m, node, rising);
	codes = (waiting.code ^ rising.code) & swap;
	readers = (waiting.reader ^ rising.reader) & swap;
	*node = (struct contender){waiting.code ^ codes, waiting.reader ^ readers};
	return (struct contender){rising.code ^ codes, rising.reader ^ readers};
}

/* Play all matches below a node. The leaves, from count on, are the readers. */
static struct contender
play_all(struct merger *m, size_t node)
{
	if (node >= m->count)
		return contender(m, node - m->count, bytes_of(""));
	m->tree[node] = play_all(m, 2 * node);
	return play(m, &m->tree[node], play_all(m, 2 * node + 1));
}

static bool
start_partition(struct merger *m)
{
	m->partition = ALL_PARTITIONS;
	for (size_t i = 0; i < m->count; i++)
		if (m->live[i])
			m->partition = MIN(m->partition, m->readers[i].group.partition);
	m->tree[0] =
	    m->partition != ALL_PARTITIONS ? play_all(m, 1) : (struct contender){RESTING, 0};
	return m->tree[0].code != RESTING;
}

static inline int
advance(struct merger *m, size_t reader, struct error *e)
{
	int got = segment_reader_next(&m->readers[reader], e);

	m->live[reader] = got > 0;
	return got;
}

static int
next_merged(struct groups *self, const struct group **group, struct error *e)
{
	struct merger *m = (struct merger *)self;

	if (m->tree[0].code != RESTING) {
		size_t reader = m->tree[0].reader;
		struct bytes before = m->readers[reader].group.key;
		struct contender rising;

		if (segment_reader_ends_block(&m->readers[reader])) {
			buffer_set(&m->last_key, bytes_head(before, (size_t)LAST_COLUMN * COLUMN));
			before = buffer_bytes(&m->last_key);
		}
		if (advance(m, reader, e) < 0)
			return -1;
		rising = contender(m, reader, before);
		for (size_t node = (m->count + reader) / 2; node > 0; node /= 2)
			rising = play(m, &m->tree[node], rising);
		m->tree[0] = rising;
	} else if (!m->started) {
		m->started = true;
		for (size_t i = 0; i < m->count; i++)
			if (advance(m, i, e) < 0)
				return -1;
	}
	if (m->tree[0].code == RESTING && !start_partition(m))
		return 0;
	*group = &m->readers[m->tree[0].reader].group;
	return 1;
}

void
merger_init(struct merger *m, const struct segment *segments, size_t count,
            struct selection selection, struct read_context context)
{
	*m = (struct merger){{next_merged},
	                     allocate(count, sizeof *m->readers),
	                     allocate(count, sizeof *m->live),
	                     allocate(count, sizeof *m->tree),
	                     count,
	                     .context = context};
	m->tree[0].code = RESTING;
	for (size_t i = 0; i < count; i++)
		m->readers[i] = segment_reader(&segments[i], selection, &m->context);
}

void
merger_free(struct merger *m)
{
	for (size_t i = 0; i < m->count; i++)
		segment_reader_free(&m->readers[i]);
	read_context_free(&m->context);
	buffer_free(&m->last_key);
	free(m->readers);
	free(m->live);
	free(m->tree);
	*m = (struct merger){0};
}
