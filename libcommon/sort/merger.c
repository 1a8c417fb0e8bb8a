#include "sort/merger.h"

#include <stdlib.h>

#include "base/memory.h"

/* Above every real prefix: the reader has nothing more in the current partition. */
#define RESTING UINT64_MAX

static inline struct contender
contender(const struct merger *m, size_t reader)
{
	const struct group *g = &m->readers[reader].group;
	bool playing = m->live[reader] && g->partition == m->partition;

	return (struct contender){
	    playing ? key_prefix(bytes_after(g->key, MIN(m->shared, g->key.size))) : RESTING,
	    reader};
}

static bool
wins_tie(const struct merger *m, struct contender a, struct contender b)
{
	int order = 0;

	if (a.prefix != RESTING && !prefix_is_whole_key(a.prefix))
		order = key_compare(
		    bytes_after(m->readers[a.reader].group.key, m->shared + PREFIX_BYTES),
		    bytes_after(m->readers[b.reader].group.key, m->shared + PREFIX_BYTES));
	return order != 0 ? order < 0 : a.reader < b.reader;
}

/* Leave the loser at the node and return the winner. Who wins is a coin toss, so do not branch. */
static inline struct contender
play(const struct merger *m, struct contender *node, struct contender rising)
{
	struct contender waiting = *node;
	uint64_t swap = -(uint64_t)(waiting.prefix < rising.prefix), prefixes, readers;

	if (__builtin_expect(waiting.prefix == rising.prefix, 0))
		swap = -(uint64_t)wins_tie(m, waiting, rising);
	prefixes = (waiting.prefix ^ rising.prefix) & swap;
	readers = (waiting.reader ^ rising.reader) & swap;
	*node = (struct contender){waiting.prefix ^ prefixes, waiting.reader ^ readers};
	return (struct contender){rising.prefix ^ prefixes, rising.reader ^ readers};
}

/* Play all matches below a node. The leaves, from count on, are the readers. */
static struct contender
play_all(struct merger *m, size_t node)
{
	if (node >= m->count)
		return contender(m, node - m->count);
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
	return m->tree[0].prefix != RESTING;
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

	if (m->tree[0].prefix != RESTING) {
		size_t reader = m->tree[0].reader;
		struct contender rising;

		if (advance(m, reader, e) < 0)
			return -1;
		rising = contender(m, reader);
		for (size_t node = (m->count + reader) / 2; node > 0; node /= 2)
			rising = play(m, &m->tree[node], rising);
		m->tree[0] = rising;
	} else if (!m->started) {
		m->started = true;
		for (size_t i = 0; i < m->count; i++)
			if (advance(m, i, e) < 0)
				return -1;
	}
	if (m->tree[0].prefix == RESTING && !start_partition(m))
		return 0;
	*group = &m->readers[m->tree[0].reader].group;
	return 1;
}

void
merger_init(struct merger *m, const struct segment *segments, size_t count,
            struct selection selection, size_t block_limit)
{
	const struct key_range *keys = &selection.keys;

	*m = (struct merger){{next_merged},
	                     allocate(count, sizeof *m->readers),
	                     allocate(count, sizeof *m->live),
	                     allocate(count, sizeof *m->tree),
	                     count,
	                     .context.block_limit = block_limit};
	m->tree[0].prefix = RESTING;
	if (keys->bounded)
		m->shared = shared_size(keys->low.data, keys->high.data,
		                        MIN(keys->low.size, keys->high.size));
	for (size_t i = 0; i < count; i++)
		m->readers[i] = segment_reader(&segments[i], selection, &m->context);
}

void
merger_free(struct merger *m)
{
	for (size_t i = 0; i < m->count; i++)
		segment_reader_free(&m->readers[i]);
	read_context_free(&m->context);
	free(m->readers);
	free(m->live);
	free(m->tree);
	*m = (struct merger){0};
}
