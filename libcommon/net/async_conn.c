#include "net/async_conn.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/memory.h"

enum { READ_SIZE = 64 * 1024, CONGESTION = 64 * 1024 };

struct async_conn {
	struct connection connection;
	struct event *readable, *writable;
	struct buffer in, out;
	size_t sent; /* of out */
	size_t longest_line;
	line_handler *handle;
	void *context;
	bool handling, freed;
};

/* A master has a link for each worker, and most are idle. */
static void
release_if_empty(struct buffer *b)
{
	if (b->size == 0)
		buffer_free(b);
}

static void
take_input(struct async_conn *l)
{
	char chunk[READ_SIZE], *next;
	const ssize_t got = connection_read(&l->connection, chunk, sizeof chunk);
	struct tsv_line line;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	buffer_add(&l->in, (struct bytes){chunk, (size_t)MAX(got, 0)});
	next = buffer_string(&l->in);
	l->handling = true;
	while (!l->freed && tsv_next_line(&next, l->in.data + l->in.size, &line))
		l->handle(&line, l->context);
	buffer_drop_front(&l->in, (size_t)(next - l->in.data));
	if (!l->freed && (got <= 0 || l->in.size > l->longest_line)) {
		event_del(l->readable);
		l->handle(NULL, l->context);
	}
	l->handling = false;
	release_if_empty(&l->in);
}

static void
on_readable(evutil_socket_t fd, short what, void *conn)
{
	struct async_conn *l = conn;

	(void)fd, (void)what;
	take_input(l);
	if (l->freed)
		async_conn_free(l);
}

/* A peer that has gone is noticed by reading, which also gets its last words. */
static void
on_writable(evutil_socket_t fd, short what, void *conn)
{
	struct async_conn *l = conn;
	ssize_t put = 0;

	(void)fd, (void)what;
	while (l->sent < l->out.size &&
	       (put = connection_write(&l->connection,
	                               bytes_after(buffer_bytes(&l->out), l->sent))) > 0)
		l->sent += (size_t)put;
	if (put < 0 && (errno == EAGAIN || errno == EINTR))
		event_add(l->writable, NULL);
	else
		l->sent = l->out.size;
	if (l->sent >= l->out.size / 2) {
		buffer_drop_front(&l->out, l->sent);
		l->sent = 0;
	}
	release_if_empty(&l->out);
}

struct async_conn *
async_conn_new(struct event_base *base, struct connection c, size_t longest_line,
               line_handler *handle, void *context)
{
	struct async_conn *l = allocate(1, sizeof *l);

	*l = (struct async_conn){c,
	                         event_new(base, c.fd, EV_READ | EV_PERSIST, on_readable, l),
	                         event_new(base, c.fd, EV_WRITE, on_writable, l),
	                         .longest_line = longest_line,
	                         .handle = handle,
	                         .context = context};
	evutil_make_socket_nonblocking(c.fd);
	event_add(l->readable, NULL);
	return l;
}

void
async_conn_send(struct async_conn *l, struct bytes lines)
{
	const bool was_idle = l->out.size == 0;

	if (lines.size == 0)
		return;
	buffer_add(&l->out, lines);
	if (was_idle)
		on_writable(-1, EV_WRITE, l);
}

void
async_conn_put(struct async_conn *c, struct typed_line message)
{
	const bool was_idle = c->out.size == 0;

	message_write(&c->out, message);
	if (was_idle)
		on_writable(-1, EV_WRITE, c);
}

void
async_conn_write_line(struct async_conn *l, const char *shape, ...)
{
	struct buffer line = {0};
	va_list words;

	va_start(words, shape);
	tsv_add_list(&line, shape, words);
	va_end(words);
	async_conn_send(l, buffer_bytes(&line));
	buffer_free(&line);
}

bool
async_conn_is_congested(const struct async_conn *l)
{
	return l->out.size - l->sent > CONGESTION;
}

void
async_conn_pause(struct async_conn *l, bool paused)
{
	if (paused)
		event_del(l->readable);
	else
		event_add(l->readable, NULL);
}

bool
async_conn_is_sending(const struct async_conn *l)
{
	return l->out.size > 0;
}

void
async_conn_hand_over(struct async_conn *l, line_handler *handle, void *context)
{
	l->handle = handle;
	l->context = context;
}

void
async_conn_drain(struct async_conn *l)
{
	int waiting;

	while (!l->freed && ioctl(l->connection.fd, FIONREAD, &waiting) == 0 && waiting > 0 &&
	       event_pending(l->readable, EV_READ, NULL))
		take_input(l);
}

struct connection
async_conn_connection(const struct async_conn *l)
{
	return l->connection;
}

int
async_conn_fd(const struct async_conn *l)
{
	return l->connection.fd;
}

void
async_conn_free(struct async_conn *l)
{
	if (l == NULL || (l->freed = l->handling))
		return;
	event_free(l->readable);
	event_free(l->writable);
	connection_close(&l->connection);
	buffer_free(&l->in);
	buffer_free(&l->out);
	free(l);
}
