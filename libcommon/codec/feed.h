/* feed.h - a source whose next bytes can be looked at before they are taken. */
#pragma once

#include "base/stream.h"

struct feed {
	struct source source; /* gives what is held, then reads straight into the caller's room */
	struct source *from;
	struct bytes held;
	uint64_t offset; /* of held in the source */
	char *room;
	size_t capacity;
	bool filled, ended, failed; /* what the last read did */
};

/* Start, or start again with the same room. The feed must have been zeroed once. */
void feed_start(struct feed *f, struct source *from);
/*
 * Hold at least that many bytes, a few thousand at most, unless the source ends first. Returns 1,
 * 0 if none are left, or -1.
 */
int feed_hold(struct feed *f, size_t least, struct error *e) MUST_CHECK;
/* Is nothing held, after a read that got less than it asked for? The next may have to wait. */
static inline bool
feed_is_dry(const struct feed *f)
{
	return f->held.size == 0 && !f->filled && !f->ended;
}

/* Take that many of the held bytes. They last until the next feed_hold. */
struct bytes feed_take(struct feed *f, size_t size);
void feed_free(struct feed *f);
