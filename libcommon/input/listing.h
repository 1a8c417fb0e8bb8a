/* listing.h - find the files that a path or a pattern stands for. */
#pragma once

#include "input/store.h"

/* Told of each file, in no set order. size is 0 for a pipe, and for a link that leads nowhere. */
typedef int file_visitor(const char *path, uint64_t size, void *context, struct error *e);

/*
 * Directories are read to any depth and links are followed, but never back into a directory
 * that is being read. Names that start with _ or . are passed over unless they are spelt out.
 * It is an error if there is no file. Memory does not grow with their number.
 */
int list_files(const char *pattern, file_visitor *visit, void *context, struct error *e) MUST_CHECK;
/* The same in a store. */
int list_objects(const char *pattern, object_visitor *visit, void *context, struct error *e)
    MUST_CHECK;
