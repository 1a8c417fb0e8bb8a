#include "hadoop.h"

#include <stdlib.h>

static struct source *
open_decoder(enum hadoop_codec codec, struct feed *from)
{
	return codec == HADOOP_DEFLATE ? open_inflater(from) : open_block_decoder(codec, from);
}

static void
close_decoder(struct source *source)
{
	struct hadoop_decoder *decoder = (struct hadoop_decoder *)source;

	decoder->release(decoder);
	free(decoder);
}

const struct hadoop_plugin mr_hadoop = {open_decoder,
                                        close_decoder,
                                        {[HADOOP_DEFLATE] = &deflate_encoder,
                                         [HADOOP_BZIP2] = &bzip2_encoder,
                                         [HADOOP_SNAPPY] = &snappy_encoder,
                                         [HADOOP_LZ4] = &lz4_encoder}};
