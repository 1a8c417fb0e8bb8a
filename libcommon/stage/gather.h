/* gather.h - join the chunks of small files, so that each does not cost a write and a wake-up. */
#pragma once

#include "base/stream.h"

struct gatherer {
	struct stream stream;
	struct stream *from;
	struct buffer small; /* the owner frees this */
	struct bytes large;  /* the chunk that comes after those */
	bool ended;
};

/* Start, or start again with the same buffer. The gatherer must have been zeroed once. */
struct stream *gather(struct gatherer *g, struct stream *from);
