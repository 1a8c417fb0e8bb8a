/* cache.h - shipped files by their digests, kept from one job to the next. */
#pragma once

#include <sys/stat.h>

#include "net/peer.h"

struct cache {
	char *directories[2]; /* the user's own, and one for what all can read; NULL for none */
	uint64_t size_most, added;
	struct peer master;
	const char *address; /* NULL if there is no master to ask */
};

struct cache cache_open(const char *scratch, uint64_t size_most, struct credentials *credentials,
                        const char *address);
/* In a mode: everyone can read the original, so it may be kept where everyone can. */
#define MODE_PUBLIC S_ISVTX

/* Make a file with that digest's content: from the cache, or else from the master. */
int cache_get(struct cache *c, const char *digest, const char *path, mode_t mode, struct error *e)
    MUST_CHECK;
/* Drop what was used longest ago, until the rest is within the size. */
void cache_close(struct cache *c);
/* For root: make the cache that all users share, and keep it within the size. */
void cache_tend_public(const char *scratch, uint64_t size_most);
