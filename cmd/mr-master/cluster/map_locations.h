/* map_locations.h - tell workers where an attempt's input is, and where its results go. */
#pragma once

#include "hosts.h"
#include "mr-master/workers.h"

/* The first four members are the owner's to set, and it frees the changes. */
struct map_locations {
	struct workers *workers;
	const struct hosts *hosts;
	struct address host; /* of the master's server; empty if that is every address */
	uint16_t port;
	/* Each map whose output has come or gone, in turn. A worker with reducers has a cursor. */
	uint32_t *changes;
	size_t change_count;
};

/* A worker that can be given work, or NULL. */
struct worker_conn *worker_on_host(const struct workers *all, uint32_t host);
/* Send ahead what a worker needs to find an attempt's input, and make way for its results. */
int locations_prepare(struct map_locations *m, struct worker_conn *w, struct assignment *a,
                      struct error *e) MUST_CHECK;
/* Whatever else comes of an attempt, its results can no longer be delivered. */
void close_inbox(struct task_table *t, struct attempt_id id);
/* A map has been committed, revoked or abandoned. */
int locations_note_change(struct map_locations *m, struct attempt_id map, struct error *e)
    MUST_CHECK;
/* Send each worker the changes that it has not had, as far as it keeps up. */
void locations_send_changes(struct map_locations *m);
