#include "hadoop.h"

#include <stdlib.h>

static struct source *
open_decoder(enum wrapping codec, struct feed *from, struct share *memory)
{
	return codec == WRAP_ZLIB ? open_inflater(from) : open_block_decoder(codec, from, memory);
}

static void
close_decoder(struct source *source)
{
	struct hadoop_decoder *decoder = (struct hadoop_decoder *)source;

	decoder->release(decoder);
	free(decoder);
}

const struct hadoop_plugin mr_hadoop = {open_decoder,   close_decoder,   &deflate_encoder,
                                        &bzip2_encoder, &snappy_encoder, &lz4_encoder};
