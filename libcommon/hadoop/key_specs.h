/* key_specs.h - the -k options of KeyFieldBasedComparator and KeyFieldBasedPartitioner. */
#pragma once

#include "hadoop/pair.h"

enum { MAX_KEY_SPECS = 32 };

struct key_spec {
	uint64_t field, byte, end_field,
	    end_byte; /* from 1; an end of 0 is the key's or the field's */
	bool numeric, reverse;
};

struct key_specs {
	struct key_spec specs[MAX_KEY_SPECS];
	size_t count;
	struct bytes separator;
};

/* Leaves the separator as it is. */
int key_specs_parse(struct key_specs *k, const char *options, struct error *e) MUST_CHECK;
/* The partitioner's hash of a padded key. */
uint32_t key_specs_hash(const struct key_specs *k, struct bytes key);
/* Append bytes that compare with memcmp as the key does under the comparator. */
void key_specs_encode(const struct key_specs *k, struct bytes key, struct buffer *to);
