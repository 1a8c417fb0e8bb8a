/* hadoop.h - the codecs that only Hadoop's files need. */
#pragma once

#include "codec/plugin.h"

struct hadoop_decoder *open_inflater(struct feed *from);
extern const struct encoder deflate_encoder, bzip2_encoder;
