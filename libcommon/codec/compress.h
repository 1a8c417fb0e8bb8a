/* compress.h - compress output as frames that any decoder reads, and that frame_end can split. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum compression { COMPRESS_NONE, COMPRESS_ZSTD, COMPRESS_GZIP };

struct compressor;

struct compressor *compressor_open(enum compression compression, struct error *e);
/* The same with an encoder from a plugin. */
struct encoder;
struct compressor *compressor_new(const struct encoder *encoder);
/* Append data to out as one or more whole frames. Empty data gives the frame that ends a file. */
int compress_frames(struct compressor *c, struct bytes data, struct buffer *out, struct error *e)
    MUST_CHECK;
/* Accepts NULL. */
void compressor_close(struct compressor *c);
