#include "net/channel.h"

#include <errno.h>

#include "base/meter.h"

/* A line holds at most two paths, and a read takes a whole TLS record. */
enum { LINE_MOST = 32 * 1024, READ_SIZE = 16 * 1024, QUEUE_MOST = 16 * 1024 };

static bool
worth_retrying(const struct channel *c, const struct connection *way)
{
	return errno == EINTR || (errno == EAGAIN && await_ready(way->fd, way->wants, c->seconds));
}

static int
transmit(struct channel *c, struct bytes data, struct error *e)
{
	struct connection plain = {c->out}, *way = c->out >= 0 ? &plain : &c->connection;

	while (data.size > 0) {
		const ssize_t put = connection_write(way, data);

		if (put < 0 && !worth_retrying(c, way)) {
			/* EPIPE would be taken for a reader of ours that has had enough. */
			errno = errno == EPIPE ? ECONNRESET : errno;
			return fail_errno(e, "cannot send");
		}
		data = bytes_after(data, (size_t)MAX(put, 0));
		meter->pulse++;
	}
	return 0;
}

int
channel_flush(struct channel *c, struct error *e)
{
	const struct bytes queued = buffer_bytes(&c->queued);

	c->queued.size = 0;
	return transmit(c, queued, e);
}

int
channel_write(struct channel *c, struct bytes data, struct error *e)
{
	if (c->queued.size + data.size > QUEUE_MOST)
		return channel_flush(c, e) < 0 ? -1 : transmit(c, data, e);
	buffer_add(&c->queued, data);
	return 0;
}

void
channel_say(struct channel *c, const char *shape, ...)
{
	struct buffer line = {0};
	va_list words;

	va_start(words, shape);
	words_add_list(&line, shape, words);
	va_end(words);
	buffer_add(&c->queued, buffer_bytes(&line));
	buffer_free(&line);
}

void
channel_say_error(struct channel *c, const struct error *failure)
{
	channel_say(c, "sss", "error", fault_name(failure->fault), failure->text);
}

int
channel_drain(struct channel *c, struct source *from, struct error *e)
{
	char chunk[64 * KIB];
	ssize_t got;

	while ((got = from->read(from, chunk, sizeof chunk, e)) > 0)
		if (channel_write(c, (struct bytes){chunk, (size_t)got}, e) < 0)
			return -1;
	return (int)got;
}

static ssize_t
receive(struct channel *c, char *to, size_t size, struct error *e)
{
	ssize_t got;

	if (channel_flush(c, e) < 0)
		return -1;
	while ((got = connection_read(&c->connection, to, size)) < 0)
		if (!worth_retrying(c, &c->connection))
			return fail_errno(e, "cannot receive");
	return got;
}

static ssize_t
read_announced(struct source *self, char *to, size_t size, struct error *e)
{
	struct channel *c = (struct channel *)self;
	ssize_t got;

	if ((size = MIN(size, c->announced)) == 0)
		return 0;
	if (c->start < c->held.size) {
		got = (ssize_t)MIN(size, c->held.size - c->start);
		memcpy(to, c->held.data + c->start, (size_t)got);
		c->start += (size_t)got;
	} else if ((got = receive(c, to, size, e)) <= 0) {
		return got < 0 ? -1 : fail(e, FAULT_SYSTEM, "the connection closed early");
	}
	c->announced -= (uint64_t)got;
	return got;
}

int
channel_read_line(struct channel *c, struct words *line, struct error *e)
{
	for (;;) {
		char *next = buffer_string(&c->held) + c->start;
		ssize_t got;

		if (words_next_line(&next, c->held.data + c->held.size, line)) {
			c->start = (size_t)(next - c->held.data);
			return 1;
		}
		buffer_drop_front(&c->held, c->start);
		c->start = 0;
		if (c->held.size > LINE_MOST)
			return fail(e, FAULT_DATA, "a line is longer than %d bytes", LINE_MOST);
		if ((got = receive(c, buffer_reserve(&c->held, READ_SIZE), READ_SIZE, e)) <= 0)
			return (int)got;
		c->held.size += (size_t)got;
	}
}

struct channel
channel_new(struct connection c, double seconds)
{
	return (struct channel){{read_announced}, .connection = c, .out = -1, .seconds = seconds};
}

void
channel_close(struct channel *c)
{
	connection_close(&c->connection);
	buffer_free(&c->held);
	buffer_free(&c->queued);
	*c = channel_new(c->connection, c->seconds);
}
