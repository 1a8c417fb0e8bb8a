/* splits.h - a Hadoop job's inputs, found and cut as Hadoop does, as pieces for mr-master. */
#pragma once

#include "hadoop/setup.h"
#include "input/piece.h"

/*
 * The allocated path or store's name that a URI stands for. A plain path is on the default file
 * system, unless p is NULL. A scheme that we do not know is a FAULT_USAGE.
 */
char *locate(struct properties *p, const char *uri, struct error *e);

/* Each input file as one piece, whose path is allocated. Only an object has its identity yet. */
struct inputs {
	struct piece *files;
	size_t count;
};

/* What is missing is a FAULT_DATA. Free them even on failure. */
int find_inputs(struct properties *p, struct inputs *found, struct error *e) MUST_CHECK;
void inputs_free(struct inputs *found);
/* Append a line for each split, largest first, and set *count. */
int cut_inputs(const struct setup *s, struct properties *p, const struct inputs *found,
               struct buffer *pieces, uint64_t *count, struct error *e) MUST_CHECK;
