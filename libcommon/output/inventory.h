/*
 * inventory.h - which objects of an output in a store a job wrote. Only those are ever deleted.
 *
 * _UNFINISHED and _SUCCESS hold the list. An empty one stands for numbered parts and _SKIPPED, so
 * that the _SUCCESS of most outputs is empty. See mr-cluster(7).
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define SUCCESS "_SUCCESS"
/* Where a new output waits until all of it has arrived. Readers pass over the name. */
#define INCOMING "_INCOMING"

/* Empty when zeroed. */
struct inventory {
	bool has_objects, has_success, has_unfinished;
	struct strings names; /* sorted, without the markers; none unless there is a marker */
};

/* List an output. Fail if it has a marker, and an object that no marker accounts for. */
int inventory_take(struct inventory *inv, const char *output, struct error *e) MUST_CHECK;
/* List a finished output on this machine, under the names that rclone gives its files. */
int inventory_take_local(struct inventory *inv, const char *directory, struct error *e) MUST_CHECK;
/* Append the names, a line each. */
void inventory_print(const struct inventory *inv, struct buffer *to);
/* Make a file that, as a marker, accounts for those lines. With none it is empty. */
int marker_write(const char *path, struct bytes lines, struct error *e) MUST_CHECK;
/* Would an empty _SUCCESS account for all the names? */
bool inventory_is_implied(const struct inventory *inv);
