/* object_prefetch.h - small objects, copied ahead many at a time, since each run of rclone costs
 * 0.1 s. */
#pragma once

#include "input/range.h"

/* Empty when zeroed. */
struct object_prefetch {
	char *directory;
	char *root;          /* the store's name for that directory */
	uint64_t first, end; /* the lines of the list whose objects have been asked for */
	struct buffer path;
};

/*
 * If the piece, which is that line of a list, is a small object: make it a piece of a local copy.
 * Whatever goes wrong here leaves it as it is, to be read alone and fail with its own message.
 */
void object_prefetch_localise(struct object_prefetch *s, const struct line_reader *list,
                              struct remote_access *remote_access, struct piece *p);
void object_prefetch_free(struct object_prefetch *s);
