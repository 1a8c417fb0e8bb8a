#include "stage/gather.h"

/* A chunk of this size is worth a write of its own, and is not copied. */
enum { LARGE = CHUNK_SIZE / 4 };

static int
next_gathered(struct stream *self, struct bytes *chunk, struct error *e)
{
	struct gatherer *g = (struct gatherer *)self;

	for (g->small.size = 0;
	     !g->ended && g->large.size == 0 && g->small.size < CHUNK_SIZE / 2;) {
		int got = g->from->next(g->from, chunk, e);

		if (got < 0)
			return -1;
		if (got == 0)
			g->ended = true;
		else if (chunk->size >= LARGE)
			g->large = *chunk;
		else
			buffer_add(&g->small, *chunk);
	}
	if (g->small.size > 0) {
		*chunk = buffer_bytes(&g->small);
	} else {
		*chunk = g->large;
		g->large.size = 0;
	}
	return chunk->size > 0;
}

struct stream *
gather(struct gatherer *g, struct stream *from)
{
	*g = (struct gatherer){{next_gathered}, from, g->small};
	return &g->stream;
}
