/* merger.h - merge segments in one pass. Of equal keys, those of the earlier segment come first. */
#pragma once

#include "segment/reader.h"

struct contender {
	uint64_t code;
	size_t reader;
};

/* A loser tree: node 0 holds the winner, and each other node the loser of the match there. */
struct merger {
	struct groups groups;
	struct segment_reader *readers;
	bool *live; /* a reader has a group, though perhaps of a later partition */
	struct contender *tree;
	size_t count;
	struct buffer last_key; /* where its block has had to go */
	uint32_t partition;
	bool started;
	struct read_context context;
};

/* The segments must be inspected, and stay unparked until the merger is freed. */
void merger_init(struct merger *m, const struct segment *segments, size_t count,
                 struct selection selection, struct read_context context);
void merger_free(struct merger *m);
