/* receive.h - take a segment from the network. */
#pragma once

#include "base/stream.h"
#include "segment/segment.h"

/* Instead of -1, when the trouble is with our own disk or memory and not with the sender. */
enum { RECEIPT_UNSTORED = -2 };

/* Copy a whole segment to a place in a file, checking every block. Damage is a FAULT_SEGMENT. */
int segment_receive(struct source *from, const struct segment *to, size_t block_limit,
                    struct error *e) MUST_CHECK;
