#include "codec/feed.h"

#include <stdlib.h>

#include "base/memory.h"

/* Takes a small file in one read, and is little to copy when a large one turns out to be plain. */
enum { FIRST_CAPACITY = 16 * 1024 };

static ssize_t
pull(struct feed *f, char *to, size_t size, struct error *e)
{
	ssize_t got = f->ended ? 0 : f->from->read(f->from, to, size, e);

	f->filled = got == (ssize_t)size;
	f->ended = got == 0;
	f->failed = got < 0;
	return got;
}

static ssize_t
read_feed(struct source *self, char *to, size_t size, struct error *e)
{
	struct feed *f = (struct feed *)self;
	ssize_t got;

	if (f->held.size > 0) {
		struct bytes taken = feed_take(f, MIN(size, f->held.size));

		memcpy(to, taken.data, taken.size);
		return (ssize_t)taken.size;
	}
	if ((got = pull(f, to, size, e)) > 0)
		f->offset += (size_t)got;
	return got;
}

void
feed_start(struct feed *f, struct source *from)
{
	char *room = f->room != NULL ? f->room : reallocate(NULL, FIRST_CAPACITY, 1);

	*f = (struct feed){
	    {read_feed}, from, .held = {room, 0}, .room = room, .capacity = FIRST_CAPACITY};
}

int
feed_hold(struct feed *f, size_t least, struct error *e)
{
	while (f->held.size < least && !f->ended) {
		ssize_t got;

		memmove(f->room, f->held.data, f->held.size);
		if (f->filled && f->capacity < CHUNK_SIZE) {
			f->capacity = CHUNK_SIZE;
			f->room = reallocate(f->room, f->capacity, 1);
		}
		f->held.data = f->room;
		if ((got = pull(f, f->room + f->held.size, f->capacity - f->held.size, e)) < 0)
			return -1;
		f->held.size += (size_t)got;
	}
	return f->held.size > 0;
}

struct bytes
feed_take(struct feed *f, size_t size)
{
	struct bytes taken = {f->held.data, size};

	f->held = bytes_after(f->held, size);
	f->offset += size;
	return taken;
}

void
feed_free(struct feed *f)
{
	free(f->room);
	*f = (struct feed){0};
}
