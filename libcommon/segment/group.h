/* group.h - the shape in which sorted data moves. */
#pragma once

#include "base/error.h"

/*
 * Lines that share a key. Groups come in order of partition and then key, and the next group may
 * have the same key again. Under aggregates the body holds partial totals instead of lines.
 */
struct group {
	struct bytes key;  /* padded; it may lie inside the body */
	struct bytes body; /* padded, terminated lines */
	uint64_t count;    /* how many lines it stands for */
	uint32_t partition;
	bool repeated; /* the body is one line that stands count times */
};

/* next returns 1, 0 at the verified end, or -1. A group lasts until the next call. */
struct groups {
	int (*next)(struct groups *self, const struct group **group, struct error *e);
};

/* The bytes of a group's lines, written out. */
static inline uint64_t
group_size(const struct group *g)
{
	return g->repeated ? g->body.size * g->count : g->body.size;
}
