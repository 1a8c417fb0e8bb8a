/* splits.h - a Hadoop job's inputs, found and cut as Hadoop does, as pieces for mr-master. */
#pragma once

#include "hadoop/setup.h"

/* The path that a path or a file: URI names, which lies in it. Any other scheme is a FAULT_USAGE.
 */
const char *local_path(const char *uri, struct error *e);

/* Add the absolute path of each input file. What is missing is a FAULT_DATA. */
int find_inputs(struct properties *p, struct strings *files, struct error *e) MUST_CHECK;
/* Append a line for each split, largest first, and set *count. */
int cut_inputs(const struct setup *s, struct properties *p, const struct strings *files,
               struct buffer *pieces, uint64_t *count, struct error *e) MUST_CHECK;
