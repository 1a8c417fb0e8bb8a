/* decoder.h - a row of compressed members as one source, with nothing after them but zeros. */
#pragma once

#include "codec/plugin.h"

struct decoder {
	struct source source;
	struct feed *from;
	struct decoder_memory *memory;
	bool whole;             /* from is a whole file, and not just some of its frames */
	enum wrapping wrapping; /* of the last member that was started */
	const struct codec *codec;
	void *state;
	bool inside;      /* a member is unfinished */
	bool has_output;  /* the codec ran out of room, and may give more with no more input */
	bool more_is_due; /* the last block was of a kind that never ends a file */
};

void decoder_start(struct decoder *d, struct feed *from, struct decoder_memory *memory, bool whole);
/* Accepts a zeroed decoder, and leaves one. */
void decoder_free(struct decoder *d);
