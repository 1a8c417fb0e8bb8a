/*
 * acceptor.h - accept connections, and hold each until it has shown a key.
 *
 * Strangers cost a bounded amount and keep nobody out: the one that has waited longest makes room.
 */
#pragma once

#include <event2/event.h>

#include "net/connection.h"

/* Takes the connection. */
typedef void guest_handler(struct connection guest, void *context);

struct acceptor;

/* Takes the listening socket. The keys must last; a Unix socket needs none. */
struct acceptor *acceptor_new(struct event_base *base, int fd, const struct keyring *keys,
                              guest_handler *admit, void *context);
/* Accepts NULL. */
void acceptor_free(struct acceptor *l);
