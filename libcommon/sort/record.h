/* record.h - a line, or a key's totals, as it lies in a sort buffer's arena. */
#pragma once

#include "aggregate/aggregate_state.h"

/*
 * After it come the key, unless that is a part of the text, and the text. The cells of totals come
 * before it, so that sorting finds the record and its key in one line of the cache.
 */
struct record {
	uint32_t key_at; /* from the start of the record */
	uint32_t key_size;
	uint32_t text_size; /* of the terminated line or, under aggregates, the label */
	uint32_t count;     /* of lines; 0 for a distinct value, which has no cells */
};

/* What is sorted in a record's stead. */
struct sort_entry {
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
record_text(const struct record *r, const struct sort_spec *spec)
{
	return (struct bytes){(const char *)(r + 1) + (spec->plain ? 0 : r->key_size),
	                      r->text_size};
}

static inline union cell *
record_cells(struct record *r, size_t count)
{
	return (union cell *)(void *)r - count;
}
