#include "key/partition.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "key/field.h"
#include "key/numeral.h"

/* 256 lines a partition make their sizes good to about 6%. */
enum { SAMPLE_PER_PARTITION = 256, SAMPLE_MOST = 4096, SAMPLE_KEY_MOST = 128 };

uint32_t
partition_by_hash(const struct order *o, struct bytes partition_key)
{
	/* Without the byte that ends it, encoded text goes where the same plain key does. */
	if (!o->plain && o->keys[o->partition_keys - 1].kind == KEY_BYTES)
		partition_key.size--;
	return (uint32_t)((hash_bytes(partition_key, 0) >> 32) * o->partitions >> 32);
}

int
partition_by_field(const struct order *o, struct bytes *line, uint32_t *partition, struct error *e)
{
	struct bytes field =
	    bytes_between(line->data, scan_for(line->data, bytes_end(*line), o->dialect.separator));
	size_t digits = 0;

	for (*partition = 0;
	     digits < field.size && is_digit(field.data[digits]) && *partition < o->partitions;
	     digits++)
		*partition = 10 * *partition + (uint32_t)(field.data[digits] - '0');
	if (digits == 0 || digits < field.size || *partition >= o->partitions)
		return fail(e, FAULT_DATA,
		            "the first field is \"%s\", not a partition from 0 to %" PRIu32,
		            show(field).text, o->partitions - 1);
	*line = bytes_after(*line, MIN(field.size + 1, line->size));
	return 0;
}

struct sample
sample_for(const struct order *o)
{
	bool needed = o->partitioner == PARTITION_RANGE && o->partitions > 1;

	return (struct sample){.wanted =
	                           MIN((size_t)o->partitions * SAMPLE_PER_PARTITION, SAMPLE_MOST),
	                       .bar = needed ? UINT64_MAX : 0};
}

static int
by_key(const void *a, const void *b)
{
	const struct sample_item *first = a, *second = b;

	return bytes_compare(buffer_bytes(&first->key), buffer_bytes(&second->key));
}

static int
by_hash(const void *a, const void *b)
{
	const struct sample_item *first = a, *second = b;

	return first->hash == second->hash ? by_key(a, b) : first->hash < second->hash ? -1 : 1;
}

/* Drop repeated lines, and all but the lowest hashes. */
static void
settle(struct sample *s)
{
	size_t kept = 0;

	if (s->count == 0)
		return;
	qsort(s->items, s->count, sizeof *s->items, by_hash);
	for (size_t i = 0; i < s->count; i++)
		if (kept < s->wanted && (kept == 0 || s->items[kept - 1].hash != s->items[i].hash))
			s->items[kept++] = s->items[i];
		else
			buffer_free(&s->items[i].key);
	s->count = kept;
	if (kept == s->wanted)
		s->bar = s->items[kept - 1].hash;
}

void
sample_add(struct sample *s, uint64_t line_hash, struct bytes partition_key)
{
	const size_t room = s->wanted + s->wanted / 2;

	if (line_hash >= s->bar)
		return;
	if (s->items == NULL)
		s->items = allocate(room, sizeof *s->items);
	/* Lines that come again and again are mostly caught here, before they cost a sort. */
	if (s->seen[line_hash % LENGTH(s->seen)] == line_hash)
		return;
	s->seen[line_hash % LENGTH(s->seen)] = line_hash;
	s->items[s->count] = (struct sample_item){.hash = line_hash};
	buffer_add(&s->items[s->count].key, bytes_head(partition_key, SAMPLE_KEY_MOST));
	if (++s->count == room)
		settle(s);
}

void
sample_write(struct sample *s, struct buffer *to)
{
	settle(s);
	for (size_t i = 0; i < s->count; i++) {
		buffer_add_varint(to, s->items[i].hash);
		buffer_add_counted(to, buffer_bytes(&s->items[i].key));
	}
}

bool
sample_read(struct sample *s, struct bytes stored)
{
	while (stored.size > 0) {
		const char *at = stored.data;
		uint64_t hash = varint_take(&at);
		struct bytes key;

		if (at > bytes_end(stored))
			return false;
		stored = bytes_between(at, bytes_end(stored));
		if (!take_counted(&stored, &key))
			return false;
		sample_add(s, hash, key);
	}
	return true;
}

void
sample_free(struct sample *s)
{
	for (size_t i = 0; i < s->count; i++)
		buffer_free(&s->items[i].key);
	free(s->items);
	s->items = NULL;
	s->count = 0;
}

struct key_range
sample_range(struct sample *s, uint32_t partition, uint32_t partitions)
{
	struct key_range range = {0};

	settle(s);
	if (s->count == 0)
		return range;
	qsort(s->items, s->count, sizeof *s->items, by_key);
	if (partition > 0)
		range.low = buffer_bytes(&s->items[s->count * partition / partitions].key);
	if ((range.bounded = partition + 1 < partitions))
		range.high = buffer_bytes(&s->items[s->count * (partition + 1) / partitions].key);
	return range;
}
