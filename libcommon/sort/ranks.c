#include "sort/ranks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "key/extent.h"

enum { LIGHT_SHARE = 16, MARKS_MOST = 2048, KEYS_MOST = 512 * 1024 };

uint64_t
division_target(const struct division *d, uint32_t partition)
{
	const uint64_t before = partition - d->first;

	return d->total / d->count * before +
	       (d->total % d->count * before + d->count - 1) / d->count;
}

uint64_t
division_light(const struct division *d)
{
	return d->total / d->count / LIGHT_SHARE;
}

/* A heavier key goes by about its middle, or it could add all its weight to a full partition. */
bool
division_reaches(const struct division *d, uint32_t partition, uint64_t start, uint64_t end)
{
	const uint64_t excess = end - start - MIN(end - start, division_light(d));

	return start + excess / 2 >= division_target(d, partition);
}

static struct bytes
key_of(const struct ranks *r, const struct rank_mark *mark)
{
	return (struct bytes){r->keys.data + mark->key_at, mark->key_size};
}

static struct rank_mark
mark_entry(struct ranks *r, const struct sort_spec *spec, const struct segment_index *index,
           size_t i)
{
	const struct index_entry *entry = &index->entries[i];
	const struct bytes key = bytes_head(entry->key, RANGE_KEY_MOST);
	const size_t size = spec->plain ? key.size : encoded_partition_size(spec, key);
	const struct rank_mark mark = {(uint32_t)r->keys.size, (uint16_t)MIN(size, key.size),
	                               spec->plain ? size < RANGE_KEY_MOST : size <= key.size,
	                               i + 1 < index->count ? entry[1].lines - entry->lines : 0,
	                               i > 0 ? entry->lines - entry[-1].lines : 0};

	buffer_add_padded(&r->keys, bytes_head(key, size));
	return mark;
}

/* Merge from the back, in place. Marks with one key become one, which may leave a gap to close. */
static void
merge_index(struct ranks *r, const struct sort_spec *spec, const struct segment_index *index)
{
	const size_t room = r->count + index->count;
	struct rank_mark *const marks = r->marks = reallocate(r->marks, room, sizeof *marks);
	size_t old = r->count, merged = room;

	for (size_t i = index->count; i-- > 0;) {
		const struct rank_mark mark = mark_entry(r, spec, index, i);

		while (old > 0 && key_compare(key_of(r, &marks[old - 1]), key_of(r, &mark)) >= 0)
			marks[--merged] = marks[--old];
		if (merged < room && key_equal(key_of(r, &marks[merged]), key_of(r, &mark))) {
			marks[merged].starting += mark.starting;
			marks[merged].ended += mark.ended;
			r->keys.size = mark.key_at;
		} else {
			marks[--merged] = mark;
		}
	}
	memmove(marks + old, marks + merged, (room - merged) * sizeof *marks);
	r->count = old + room - merged;
}

/*
 * Drop each mark whose neighbours have few lines between them, as Greenwald and Khanna do. Its
 * blocks are taken to start earlier and end later, so the bounds at the other marks stay as they
 * were.
 */
static void
thin(struct ranks *r)
{
	uint64_t started = r->marks[0].starting, ended = r->marks[0].ended;
	struct buffer keys = {0};
	size_t kept = 1;

	for (size_t i = 1; i < r->count; i++) {
		const struct rank_mark mark = r->marks[i];

		started += mark.starting;
		if (i + 1 < r->count && started - ended <= r->slack) {
			r->marks[kept - 1].starting += mark.starting;
			r->marks[i + 1].ended += mark.ended;
		} else {
			r->marks[kept++] = mark;
			ended += mark.ended;
		}
	}
	r->count = kept;
	for (struct rank_mark *mark = r->marks; mark < r->marks + kept; mark++) {
		buffer_add_padded(&keys, key_of(r, mark));
		mark->key_at = (uint32_t)keys.size - mark->key_size;
	}
	buffer_free(&r->keys);
	r->keys = keys;
}

static bool
is_larger_than(const struct ranks *r, size_t quarters)
{
	return r->count > MARKS_MOST / 4 * quarters || r->keys.size > KEYS_MOST / 4 * quarters;
}

static void
keep_small(struct ranks *r)
{
	if (!is_larger_than(r, 4))
		return;
	r->slack = MAX(r->slack, r->lines / r->count);
	for (thin(r); is_larger_than(r, 3); thin(r))
		r->slack += MIN(r->slack / 4 + 1, UINT64_MAX - r->slack);
}

int
ranks_add(struct ranks *r, const struct segment *s, const struct sort_spec *spec, struct error *e)
{
	struct segment_index index;
	const int result = segment_load_whole_index(s, &index, e);

	if (result == 0 && index.count > 0) {
		r->lines += index.entries[index.count - 1].lines;
		r->heaviest += index.heaviest;
		merge_index(r, spec, &index);
		keep_small(r);
	}
	segment_index_free(&index);
	return result;
}

void
ranks_free(struct ranks *r)
{
	free(r->marks);
	buffer_free(&r->keys);
}

/* Make a mark's key the least above all that it stands for, if there is such a key. */
static void
step_past(struct buffer *key, bool stands_for_longer)
{
	size_t size = key->size;

	if (!stands_for_longer) {
		buffer_add_byte(key, 0);
		return;
	}
	while (size > 0 && (uint8_t)key->data[size - 1] == UINT8_MAX)
		size--;
	if (size > 0) {
		key->data[size - 1] = (char)((uint8_t)key->data[size - 1] + 1);
		key->size = size;
	}
}

/*
 * Before a mark's key there are at least the lines of the blocks that have ended, and at most those
 * of the blocks that have started. A key that fills many blocks is thus placed without being read.
 */
struct key_range
ranks_window(const struct ranks *r, const struct sort_spec *spec, uint32_t partition,
             struct buffer *low)
{
	const struct division d = {r->lines, 0, spec->partitions};
	const uint64_t target = division_target(&d, partition);
	const struct rank_mark *mark = r->marks, *below = NULL;
	uint64_t least = 0, most = 0;
	bool is_past = false;
	size_t i;

	for (i = 0; i < r->count; i++, least += mark->ended, most += mark->starting, mark++) {
		const uint64_t least_end = least + (mark->is_whole ? mark->ended : 0),
		               most_end = most + mark->starting;

		if (least_end >= target && division_reaches(&d, partition, least, least_end))
			break;
		if (most > target)
			continue;
		below = mark;
		is_past = most_end < target ||
		          (mark->is_whole && !division_reaches(&d, partition, most, most_end));
	}
	buffer_set(low, below != NULL ? key_of(r, below) : bytes_of(""));
	if (is_past)
		step_past(low, !spec->plain || !below->is_whole);
	if (i == r->count)
		return (struct key_range){buffer_bytes(low)};
	return (struct key_range){buffer_bytes(low), key_of(r, mark), true};
}
