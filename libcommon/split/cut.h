/* cut.h - cut one input into pieces that hold whole records. */
#pragma once

#include "input/files.h"
#include "split/tasks.h"

struct cutter {
	const struct split *split;
	struct tasks tasks;
	struct files files;
	uint64_t total_size;
	uint64_t spooled; /* bytes, so far */
	/* What was last read of the open file to find a line's end. Small tasks have many there. */
	uint64_t window_at, window_size;
	char window[16 * KIB];
};

/* The input is examined, unless that has been done. */
int cut_input(struct cutter *c, struct piece whole, struct error *e) MUST_CHECK;

/* Copy the files of the piece that c->files has open into the spool, adding each piece when it is
 * full. */
int spool_files(struct cutter *c, uint32_t mapper, struct error *e) MUST_CHECK;
/* Take the current file's header for the job's, if it is the first. */
void note_columns(struct cutter *c);
