#include "segment/format.h"

#include "base/hash.h"

enum { HEAD_CHECK_AT = 20 };

uint64_t
offset_hash(uint64_t offset)
{
	return hash_number(offset, 0);
}

uint64_t
block_checksum(struct bytes stored, uint64_t offset)
{
	return hash_bytes(stored, 0) ^ offset_hash(offset);
}

void
summary_add_block(struct segment_summary *summary, const struct block_head *data)
{
	const uint64_t room = (uint64_t)data->plain_size +
	                      (data->stored_size != data->plain_size ? data->stored_size : 0);

	summary->largest_block = MAX(summary->largest_block, room);
	summary->digest = hash_number(data->checksum, summary->digest);
}

size_t
index_key_most(const struct sort_spec *spec, unsigned version)
{
	return version > 1 && sort_spec_cuts_ranges(spec) ? RANGE_KEY_MOST : INDEX_KEY_MOST;
}

static void
add64(struct buffer *to, uint64_t n)
{
	buffer_add(to, (struct bytes){(const char *)&n, sizeof n});
}

void
index_start(struct buffer *index, unsigned version, uint64_t heaviest)
{
	if (version > 1)
		add64(index, heaviest);
}

void
index_add_entry(struct buffer *index, unsigned version, struct index_entry entry)
{
	add64(index, entry.offset);
	if (version > 1)
		add64(index, entry.lines);
	buffer_add_counted(index, entry.key);
}

bool
index_take_start(struct bytes *index, unsigned version, uint64_t *heaviest)
{
	if (version == 1)
		return true;
	if (index->size < sizeof *heaviest)
		return false;
	*heaviest = load64(index->data);
	*index = bytes_after(*index, sizeof *heaviest);
	return true;
}

static uint32_t
head_check(const char *head)
{
	return (uint32_t)hash_bytes((struct bytes){head, HEAD_CHECK_AT}, 0);
}

void
block_head_store(char *to, const struct block_head *head)
{
	store32(to, head->kind | head->partition << 8);
	store32(to + 4, head->stored_size);
	store32(to + 8, head->plain_size);
	store64(to + 12, head->checksum);
	store32(to + HEAD_CHECK_AT, head_check(to));
}

bool
block_head_load(const char *from, struct block_head *head)
{
	*head = (struct block_head){(enum block_kind)(uint8_t)from[0], load32(from) >> 8,
	                            load32(from + 4), load32(from + 8), load64(from + 12)};
	return load32(from + HEAD_CHECK_AT) == head_check(from);
}
