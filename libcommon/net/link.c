#include "net/link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"

enum { READ_SIZE = 64 * 1024 };

struct link {
	int fd;
	struct event *readable, *writable;
	struct buffer in, out;
	size_t longest_line;
	line_handler *handle;
	void *context;
};

static void
on_readable(evutil_socket_t fd, short what, void *link)
{
	struct link *l = link;
	ssize_t got = read(fd, buffer_reserve(&l->in, READ_SIZE), READ_SIZE);
	char *next = l->in.data;
	struct words line;

	(void)what;
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	l->in.size += (size_t)MAX(got, 0);
	while (words_next_line(&next, l->in.data + l->in.size, &line))
		l->handle(&line, l->context);
	buffer_drop_front(&l->in, (size_t)(next - l->in.data));
	if (got <= 0 || l->in.size > l->longest_line) {
		event_del(l->readable);
		l->handle(NULL, l->context);
	}
}

/* A peer that has gone is noticed by reading, which also gets its last words. */
static void
on_writable(evutil_socket_t fd, short what, void *link)
{
	struct link *l = link;
	ssize_t put = write(fd, l->out.data, l->out.size);

	(void)what;
	if (put >= 0 || (errno != EAGAIN && errno != EINTR))
		buffer_drop_front(&l->out, put >= 0 ? (size_t)put : l->out.size);
	if (l->out.size > 0)
		event_add(l->writable, NULL);
}

struct link *
link_new(struct event_base *base, int fd, size_t longest_line, line_handler *handle, void *context)
{
	struct link *l = allocate(1, sizeof *l);

	*l = (struct link){fd,
	                   event_new(base, fd, EV_READ | EV_PERSIST, on_readable, l),
	                   event_new(base, fd, EV_WRITE, on_writable, l),
	                   .longest_line = longest_line,
	                   .handle = handle,
	                   .context = context};
	evutil_make_socket_nonblocking(fd);
	event_add(l->readable, NULL);
	return l;
}

void
link_send(struct link *l, struct bytes lines)
{
	const bool was_idle = l->out.size == 0;

	buffer_add(&l->out, lines);
	if (was_idle && lines.size > 0)
		on_writable(l->fd, EV_WRITE, l);
}

void
link_free(struct link *l)
{
	if (l == NULL)
		return;
	event_free(l->readable);
	event_free(l->writable);
	close(l->fd);
	buffer_free(&l->in);
	buffer_free(&l->out);
	free(l);
}

int
link_connect(const char *address, struct error *e)
{
	struct sockaddr_un name = {.sun_family = AF_UNIX};
	socklen_t size = sizeof name;
	int fd;

	if (strcmp(address, "-") == 0)
		return getsockname(STDIN_FILENO, (struct sockaddr *)&name, &size) == 0
		           ? STDIN_FILENO
		           : fail_errno(e, "standard input");
	if (strlen(address) >= sizeof name.sun_path)
		return fail(e, FAULT_USAGE, "%s: the path is too long for a socket", SHOW(address));
	memcpy(name.sun_path, address, strlen(address));
	if ((fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0 &&
	    connect(fd, (struct sockaddr *)&name, sizeof name) == 0)
		return fd;
	fail_errno(e, "%s: cannot connect", SHOW(address));
	if (fd >= 0)
		close(fd);
	return -1;
}
