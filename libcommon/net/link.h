/* link.h - lines of words over a socket or from a pipe, in an event loop. */
#pragma once

#include <event2/event.h>

#include "base/error.h"
#include "base/words.h"

/* Given each line, and then NULL once: at the end, on an error, or after a line that is too long.
 */
typedef void line_handler(struct words *line, void *context);

struct link;

/* Takes the descriptor. The handler may free the link when it is given NULL, and only then. */
struct link *link_new(struct event_base *base, int fd, size_t longest_line, line_handler *handle,
                      void *context);
/* Never blocks: what the other end cannot take yet is queued. */
void link_send(struct link *l, struct bytes lines);
/* Accepts NULL. */
void link_free(struct link *l);

/* A connected socket: address is the path of a Unix socket, or "-" for standard input. */
int link_connect(const char *address, struct error *e) MUST_CHECK;
