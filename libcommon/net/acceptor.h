/*
 * acceptor.h - accept connections, and hold each until it has shown a key.
 *
 * Callers without a key cost a bounded amount and keep nobody out: the oldest handshake is dropped.
 */
#pragma once

#include <event2/event.h>

#include "net/connection.h"

/* Takes the connection. */
typedef void connection_handler(struct connection c, void *context);

struct acceptor;

/* Takes the listening socket. The keys must last; a Unix socket needs none. */
struct acceptor *acceptor_new(struct event_base *base, int fd, const struct keyring *keys,
                              connection_handler *handle, void *context);
/* Accepts NULL. */
void acceptor_free(struct acceptor *a);
