/* pack.h - compress output as frames that any decoder reads, and that frame_end can split. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum packing { PACK_NONE, PACK_ZSTD, PACK_GZIP };

struct packer;

struct packer *pack_open(enum packing packing, struct error *e);
/* The same with an encoder from a plugin. */
struct encoder;
struct packer *pack_with(const struct encoder *encoder);
/* Append data to out as one or more whole frames. Empty data gives the frame that ends a file. */
int pack_frames(struct packer *p, struct bytes data, struct buffer *out, struct error *e)
    MUST_CHECK;
/* Accepts NULL. */
void pack_close(struct packer *p);
