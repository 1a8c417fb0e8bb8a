/* syncer.h - sync a file while it is being written, so that its last sync has little left to do. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

/* Start it zeroed. It must not move. */
struct syncer {
	int fd, failure; /* an errno */
	uint64_t unsynced;
	pthread_t thread;
	bool started;
	atomic_bool busy;
};

/* Say that so many more bytes have been written. */
void syncer_note(struct syncer *s, int fd, size_t size);
/* Wait for the sync that is under way, if any. */
void syncer_await(struct syncer *s);
/* Sync the rest. Fails if any sync has, since the kernel tells of a lost write only once. */
int syncer_finish(struct syncer *s, int fd, const char *name, struct error *e) MUST_CHECK;
