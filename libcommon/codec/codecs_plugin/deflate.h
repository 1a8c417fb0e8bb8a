/*
 * deflate.h - compress one short block as RFC 1951 has it.
 *
 * The result depends on the data alone. ISA-L's compressor is as fast, but finds other matches on
 * other CPUs, and even at other addresses; zlib's is several times slower.
 */
#pragma once

#include "base/bytes.h"

/* A block grows by DEFLATE_GROWTH at most, and DEFLATE_SLACK bytes after it may be overwritten. */
enum { DEFLATE_PLAIN_MOST = 0xffff, DEFLATE_GROWTH = 5, DEFLATE_SLACK = 512 };

struct deflater;

/* Free it with free. */
void *deflater_new(void);
/* Write data, which is not empty, as a whole deflate stream, and return its end. */
char *deflate_block(struct deflater *d, struct bytes data, char *to);
