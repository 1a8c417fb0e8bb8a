/* record.h - a line, or a key's totals, as it lies in a sort buffer's arena. */
#pragma once

#include "sort/totals.h"

/* After the cells comes the text, and then the key unless that is a part of the text. */
struct record {
	uint32_t key_at; /* from the start of the record */
	uint32_t key_size;
	uint32_t text_size; /* of the terminated line or, under aggregates, the label */
	uint32_t count;     /* of lines; 0 for a distinct value */
	union cell cells[];
};

/* What is sorted in a record's stead. */
struct entry {
	uint64_t prefix; /* key_prefix of the part of the key that the sort has come to */
	uint32_t at;     /* in the arena */
	uint32_t partition;
};

static inline struct record *
record_at(char *arena, uint32_t at)
{
	return (struct record *)(void *)(arena + at);
}

static inline struct bytes
record_key(const struct record *r)
{
	return (struct bytes){(const char *)r + r->key_at, r->key_size};
}

static inline struct bytes
record_text(const struct record *r, size_t cell_count)
{
	return (struct bytes){(const char *)(r->cells + cell_count), r->text_size};
}
