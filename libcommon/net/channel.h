/* channel.h - lines, and the bytes that they announce, over a connection. Calls here block. */
#pragma once

#include "base/words.h"
#include "net/connection.h"

struct channel {
	struct source source; /* gives the announced bytes; it is an error if they stop short */
	uint64_t announced;   /* how many are still to come: the caller sets this */
	struct connection connection;
	int out;        /* -1, or where writes go instead */
	double seconds; /* the longest wait; 0 for none */
	struct buffer held, queued;
	size_t start; /* of what is held and not yet given */
};

/* Takes the connection. */
struct channel channel_new(struct connection c, double seconds);
void channel_close(struct channel *c);

/* Returns 1, 0 if the other side has closed, or -1. The line lasts until the next read. */
int channel_read_line(struct channel *c, struct words *line, struct error *e) MUST_CHECK;
/* What is written may wait for a flush, or until a read has to. */
int channel_write(struct channel *c, struct bytes data, struct error *e) MUST_CHECK;
/* Queue one line, given as to words_add. */
void channel_say(struct channel *c, const char *shape, ...);
/* Queue the "error" line that answers a request which has failed so. */
void channel_say_error(struct channel *c, const struct error *failure);
int channel_flush(struct channel *c, struct error *e) MUST_CHECK;
/* Write all of a source. */
int channel_drain(struct channel *c, struct source *from, struct error *e) MUST_CHECK;
