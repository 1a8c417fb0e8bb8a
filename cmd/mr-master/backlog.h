/*
 * backlog.h - keep a job with no reducers from running far ahead of its standard output.
 *
 * A part waits in scratch for the reader and for the parts before it, and spooled input waits for
 * its map. So new maps are held back while many parts wait, and the spooling while many maps do.
 */
#pragma once

#include "proto/protocol.h"

struct master;

/* Empty when zeroed. */
struct backlog {
	uint32_t parts;       /* committed, and not yet given to the copier */
	uint64_t size;        /* of those */
	uint64_t queued_size; /* of the copier's */
	uint64_t room;        /* in scratch, when the last was committed */
	bool has_far_input;   /* on another host's disks */
};

void backlog_add(struct master *m, struct attempt_id task);
/* Its part is about to be given to the copier. */
void backlog_queue(struct master *m, struct attempt_id task);
/* Tell the scheduler and the splitter how far they may go now. */
void backlog_regulate(struct master *m);
