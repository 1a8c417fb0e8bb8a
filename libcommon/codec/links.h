/*
 * links.h - the links in an archive.
 *
 * A hard link is read as a file with the data of an earlier member. The archive has gone by, so
 * that takes a copy in a scratch file. A symbolic link is not read, so what it leads to must be.
 */
#pragma once

#include "codec/plugin.h"

struct links;

/* Without a scratch directory no data is kept, and hard links cannot be read. */
struct links *links_new(size_t *memory_left, const char *scratch);
/*
 * Add each member in turn. Returns 1 if it has data, which must then be read to its end from
 * member->data; 0 if it has none; or -1.
 */
int links_add(struct links *l, struct member *member, struct error *e) MUST_CHECK;
/* After the last member: fail if a symbolic link leads to nothing that has been read. */
int links_check(struct links *l, struct error *e) MUST_CHECK;
/* Accepts NULL. */
void links_free(struct links *l);
