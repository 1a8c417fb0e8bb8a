/* clients.h - a thread for each client that has shown the key, up to what the memory allows. */
#pragma once

#include "cli/options.h"
#include "net/blocking_conn.h"

/* Answer requests until the client closes. *idle_since is 0 while one is in hand. */
int converse(const struct options *o, struct blocking_conn *c, _Atomic double *idle_since,
             struct error *e) MUST_CHECK;
/* Takes the listening socket, and returns when a signal comes. */
int serve_clients(const struct options *o, int listener, const struct keyring *keys, int signals,
                  struct error *e) MUST_CHECK;
