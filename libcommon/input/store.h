/*
 * store.h - object stores and other remotes, through rclone.
 *
 * A name here is as the user wrote it: s3://BUCKET/KEY, hdfs://HOST/PATH, or REMOTE:PATH.
 */
#pragma once

#include "base/stream.h"

/* Is this a store's name? A file that exists comes first. It may have to ask rclone. */
bool store_holds(const char *name);
/* The size of "s3://" or "REMOTE:" at the start of a name, or 0 if it has no such form. */
size_t store_prefix(const char *name);
/* The allocated name of something below a directory. */
char *store_join(const char *directory, const char *name);
/* The allocated name that rclone knows it by. */
char *store_spelling(const char *name);

struct object {
	const char *name;
	uint64_t size, modified; /* nanoseconds */
};

typedef int object_visitor(const struct object *o, void *context, struct error *e);

/*
 * Visit the objects below a directory, to that depth unless it is 0, under names that start with
 * the directory's. One that is not there has none. An object is listed as itself.
 */
int store_list(const char *directory, unsigned depth, const struct strings *settings,
               object_visitor *visit, void *context, struct error *e) MUST_CHECK;
