/* cache.h - shipped files by their digests, kept from one job to the next. */
#pragma once

#include "net/peer.h"

struct cache {
	char *directory; /* NULL if there is none that we can trust */
	uint64_t size_most, added;
	struct peer master;
	const char *address;
};

struct cache cache_open(const char *scratch, uint64_t size_most, struct pass *pass,
                        const char *address);
/* Make a file with that digest's content: from the cache, or else from the master. */
int cache_get(struct cache *c, const char *digest, const char *path, mode_t mode, struct error *e)
    MUST_CHECK;
/* Drop what was used longest ago, until the rest is within the size. */
void cache_close(struct cache *c);
