/* hadoop.h - the codecs that only Hadoop's files need. */
#pragma once

#include "hadoop/codecs.h"

/* The first field of each decoder's state. */
struct hadoop_decoder {
	struct source source;
	struct feed *from;
	void (*release)(struct hadoop_decoder *self);
};

struct source *open_inflater(struct feed *from);
struct source *open_block_decoder(enum hadoop_codec codec, struct feed *from);
extern const struct encoder deflate_encoder, bzip2_encoder, snappy_encoder, lz4_encoder;
