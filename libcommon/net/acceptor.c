#include "net/acceptor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

enum { SEATS = 128, PATIENCE_SECONDS = 10 };

struct seat {
	struct acceptor *acceptor;
	struct connection connection;
	struct event *ready; /* NULL while the seat is free */
	uint64_t turn;
};

struct acceptor {
	struct event_base *base;
	int fd;
	bool is_tcp;
	struct event *knocked, *rested;
	const struct keyring *keys;
	guest_handler *admit;
	void *context;
	struct seat seats[SEATS];
	uint64_t turns;
};

static struct connection
vacate(struct seat *s)
{
	const struct connection c = s->connection;

	if (s->ready != NULL)
		event_free(s->ready);
	*s = (struct seat){.connection.fd = -1};
	return c;
}

static void
turn_away(struct seat *s)
{
	struct connection c = vacate(s);

	connection_close(&c);
}

static void on_ready(evutil_socket_t fd, short what, void *seat);

static void
await_guest(struct seat *s)
{
	if (s->ready != NULL)
		event_free(s->ready);
	s->ready = event_new(s->acceptor->base, s->connection.fd,
	                     s->connection.wants == POLLOUT ? EV_WRITE : EV_READ, on_ready, s);
	event_add(s->ready, &(struct timeval){PATIENCE_SECONDS});
}

static void
on_ready(evutil_socket_t fd, short what, void *seat)
{
	struct seat *s = seat;
	struct acceptor *l = s->acceptor;
	struct error e = {0};

	(void)fd;
	if (!(what & EV_TIMEOUT) && connection_shake(&s->connection, l->keys, true, &e) == 0)
		l->admit(vacate(s), l->context);
	else if (e.number == EAGAIN)
		await_guest(s);
	else
		turn_away(s);
}

static bool
let_in(struct acceptor *l)
{
	const struct connection guest = {accept4(l->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)};
	struct seat *seat = l->seats;

	/* With no descriptor to spare, the same knock would come again at once. */
	if (guest.fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		event_del(l->knocked);
		event_add(l->rested, &(struct timeval){0, 100000});
	}
	if (guest.fd >= 0 && !l->is_tcp)
		l->admit(guest, l->context);
	if (guest.fd < 0 || !l->is_tcp)
		return guest.fd >= 0;
	for (size_t i = 1; i < SEATS; i++)
		seat = l->seats[i].turn < seat->turn ? &l->seats[i] : seat;
	turn_away(seat);
	*seat = (struct seat){l, guest, .turn = ++l->turns};
	socket_tune(guest.fd, 0);
	await_guest(seat);
	return true;
}

/* Many at once, for a busy loop; but few enough that each is heard before it has to make room. */
static void
on_knock(evutil_socket_t fd, short what, void *acceptor)
{
	(void)fd, (void)what;
	for (int count = 0; count < SEATS / 8 && let_in(acceptor); count++)
		continue;
}

static void
on_rested(evutil_socket_t fd, short what, void *acceptor)
{
	(void)fd, (void)what;
	event_add(((struct acceptor *)acceptor)->knocked, NULL);
}

struct acceptor *
acceptor_new(struct event_base *base, int fd, const struct keyring *keys, guest_handler *admit,
             void *context)
{
	struct acceptor *l = allocate(1, sizeof *l);
	socklen_t size = sizeof(int);
	int family = AF_INET;

	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size);
	*l = (struct acceptor){base,
	                       fd,
	                       family != AF_UNIX,
	                       event_new(base, fd, EV_READ | EV_PERSIST, on_knock, l),
	                       event_new(base, -1, 0, on_rested, l),
	                       keys,
	                       admit,
	                       context};
	for (size_t i = 0; i < SEATS; i++)
		vacate(&l->seats[i]);
	evutil_make_socket_nonblocking(fd);
	event_add(l->knocked, NULL);
	return l;
}

void
acceptor_free(struct acceptor *l)
{
	if (l == NULL)
		return;
	for (size_t i = 0; i < SEATS; i++)
		turn_away(&l->seats[i]);
	event_free(l->knocked);
	event_free(l->rested);
	close(l->fd);
	free(l);
}
