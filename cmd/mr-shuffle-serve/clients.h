/* clients.h - a thread for each client that has shown the key, up to what the memory allows. */
#pragma once

#include "requests.h"

/* Answer requests until the client closes. *idle_since is 0 while one is in hand. */
int answer_requests(const struct serve_settings *s, struct blocking_conn *c,
                    _Atomic double *idle_since, struct error *e) MUST_CHECK;
/* Takes the listening socket, and returns when a signal comes. */
int serve_clients(const struct serve_settings *s, int listener, const struct keyring *keys,
                  int signals, struct error *e) MUST_CHECK;
