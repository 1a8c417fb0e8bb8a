/* link.h - lines of words over a connection or from a pipe, in an event loop. */
#pragma once

#include <event2/event.h>

#include "base/words.h"
#include "net/connection.h"

/* Given each line, and then NULL once: at the end, on an error, or after a line that is too long.
 */
typedef void line_handler(struct words *line, void *context);

struct link;

/* Takes the connection. The handler may free the link. */
struct link *link_new(struct event_base *base, struct connection c, size_t longest_line,
                      line_handler *handle, void *context);
/* Never blocks: what the other end cannot take yet is queued. */
void link_send(struct link *l, struct bytes lines);
/* Send one line, given as to words_add. */
void link_say(struct link *l, const char *shape, ...);
/* Is so much queued that a sender with much more to say should wait? */
bool link_is_congested(const struct link *l);
/* Stop reading, or go on. */
void link_pause(struct link *l, bool paused);
bool link_is_sending(const struct link *l);
/* Give later lines to another handler. */
void link_hand_over(struct link *l, line_handler *handle, void *context);
/* Handle all that has come from a peer that has gone. The handler must not free the link. */
void link_drain(struct link *l);
int link_fd(const struct link *l);
/* For a fork to go on with. */
struct connection link_connection(const struct link *l);
/* Accepts NULL. */
void link_free(struct link *l);
