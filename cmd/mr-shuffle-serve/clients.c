#include "clients.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "net/acceptor.h"
#include "os/machine.h"
#include "os/signals.h"
#include "plan/sizing.h"
#include "requests.h"
#include "task/server.h"

#define CLIENT_MEMORY (512 * KIB)
/* So long a client keeps its place for its next request, though others wait. */
#define GRACE_SECONDS 0.1
enum { CLIENTS_MOST = 256, STACK_SIZE = 512 * 1024 };

struct client {
	struct clients *all;
	struct blocking_conn conn;
	_Atomic double idle_since;
	pthread_t thread;
	enum { SEAT_FREE, SEAT_TAKEN, SEAT_LEFT } state;
};

struct clients {
	const struct options *options;
	pthread_mutex_t lock;
	pthread_cond_t left;
	struct client *seats;
	size_t count;
};

int
converse(const struct options *o, struct blocking_conn *c, _Atomic double *idle_since,
         struct error *e)
{
	const double patience = c->seconds;
	struct tsv_line line;
	int got;

	for (;;) {
		*idle_since = machine_time();
		c->seconds = 0;
		got = blocking_conn_read_line(c, &line, e);
		c->seconds = patience;
		*idle_since = 0;
		if (got <= 0)
			return got;
		got = answer_request(o, c, &line, e);
		if (blocking_conn_flush(c, got < 0 ? &(struct error){0} : e) < 0 || got < 0)
			return -1;
	}
}

static void *
attend(void *client)
{
	struct client *c = client;
	struct error e;

	/* A client that goes away has its own story to tell. */
	if (converse(c->all->options, &c->conn, &c->idle_since, &e) < 0 && e.fault == FAULT_SEGMENT)
		warnx("%s", e.text);
	pthread_mutex_lock(&c->all->lock);
	blocking_conn_close(&c->conn);
	c->state = SEAT_LEFT;
	pthread_cond_signal(&c->all->left);
	pthread_mutex_unlock(&c->all->lock);
	return NULL;
}

/* If every seat is taken, the client that has been idle longest is hung up on, and dials again. */
static struct client *
find_seat(struct clients *all)
{
	for (;;) {
		double oldest = machine_time() - GRACE_SECONDS;
		struct client *idlest = NULL;

		for (struct client *c = all->seats; c < all->seats + all->count; c++) {
			const double since = c->idle_since;

			if (c->state == SEAT_LEFT)
				pthread_join(c->thread, NULL);
			if (c->state != SEAT_TAKEN)
				return c;
			if (since > 0 && since < oldest) {
				oldest = since;
				idlest = c;
			}
		}
		if (idlest != NULL)
			shutdown(idlest->conn.connection.fd, SHUT_RD);
		wait_until(&all->left, &all->lock, machine_time() + GRACE_SECONDS);
	}
}

static void
admit(struct connection guest, void *clients)
{
	struct clients *all = clients;
	pthread_attr_t small;
	struct client *c;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_mutex_lock(&all->lock);
	c = find_seat(all);
	*c =
	    (struct client){all, blocking_conn_new(guest, all->options->plan.faults.worker_timeout),
	                    .state = SEAT_TAKEN};
	if (pthread_create(&c->thread, &small, attend, c) != 0) {
		blocking_conn_close(&c->conn);
		c->state = SEAT_FREE;
	}
	pthread_mutex_unlock(&all->lock);
	pthread_attr_destroy(&small);
}

static void
on_signal(evutil_socket_t fd, short what, void *base)
{
	(void)what;
	if (next_signal(fd) != 0)
		event_base_loopbreak(base);
}

static void
dismiss_all(struct clients *all)
{
	pthread_mutex_lock(&all->lock);
	for (struct client *c = all->seats; c < all->seats + all->count; c++)
		if (c->state == SEAT_TAKEN)
			shutdown(c->conn.connection.fd, SHUT_RDWR);
	pthread_mutex_unlock(&all->lock);
	for (struct client *c = all->seats; c < all->seats + all->count; c++)
		if (c->state != SEAT_FREE)
			pthread_join(c->thread, NULL);
}

int
serve_clients(const struct options *o, int listener, const struct keyring *keys, int signals,
              struct error *e)
{
	const size_t count =
	    MIN((MAX(o->plan.resources.memory, SERVER_LEAST_MEMORY) - TLS_MEMORY) / CLIENT_MEMORY,
	        MIN(CLIENTS_MOST, machine_descriptors() / 4));
	struct event_base *base = event_base_new();
	struct clients all = {o, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	                      .count = count};
	struct event *signalled;
	struct acceptor *acceptor;

	if (base == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	all.seats = allocate(count, sizeof *all.seats);
	acceptor = acceptor_new(base, listener, keys, admit, &all);
	signalled = event_new(base, signals, EV_READ | EV_PERSIST, on_signal, base);
	event_add(signalled, NULL);
	event_base_dispatch(base);
	acceptor_free(acceptor);
	dismiss_all(&all);
	event_free(signalled);
	event_base_free(base);
	free(all.seats);
	return 0;
}
