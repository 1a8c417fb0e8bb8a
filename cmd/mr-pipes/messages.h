/* messages.h - the Pipes protocol: a code and its fields, with no framing. */
#pragma once

#include "hadoop/java.h"

enum message_code {
	/* To the program. */
	SEND_START,
	SEND_CONFIGURATION,
	SEND_INPUT_TYPES,
	SEND_RUN_MAP,
	SEND_MAP_ITEM,
	SEND_RUN_REDUCE,
	SEND_REDUCE_KEY,
	SEND_REDUCE_VALUE,
	SEND_CLOSE,
	SEND_ABORT,
	SEND_AUTHENTICATE,
	/* From it. */
	GOT_OUTPUT = 50,
	GOT_PARTITIONED_OUTPUT,
	GOT_STATUS,
	GOT_PROGRESS,
	GOT_DONE,
	GOT_NEW_COUNTER,
	GOT_COUNT,
	GOT_AUTHENTICATION
};

/* Its fields of each kind, in order. */
struct message {
	int64_t code, numbers[2];
	struct bytes strings[2];
};

static inline void
add_string(struct buffer *to, struct bytes text)
{
	add_vint(to, (int64_t)text.size);
	buffer_add(to, text);
}

/* Read a message of the program's from padded data. Returns its size, 0 if it is not all there, or
 * -1. */
ssize_t parse_message(struct bytes data, struct message *m, struct error *e);
