/* hadoop.h - the codecs that only Hadoop's files need. */
#pragma once

#include "codec/plugin.h"

/* The first field of each decoder's state. */
struct hadoop_decoder {
	struct source source;
	struct feed *from;
	void (*release)(struct hadoop_decoder *self);
};

struct source *open_inflater(struct feed *from);
struct source *open_block_decoder(enum wrapping codec, struct feed *from, struct share *memory);
extern const struct encoder deflate_encoder, bzip2_encoder, snappy_encoder, lz4_encoder;
