/* sniff.h - tell formats by their first bytes. */
#pragma once

#include "base/bytes.h"

enum wrapping {
	WRAP_GZIP,
	WRAP_ZSTD,
	WRAP_BZIP2,
	WRAP_XZ,
	WRAP_LZ4,
	CODEC_COUNT,
	WRAP_SKIPPABLE = CODEC_COUNT, /* a frame that may come before zstd or lz4 */
	WRAP_TAR,
	WRAP_ZIP,
	WRAP_NONE
};

/*
 * head is shorter than SNIFF_SIZE only if that is all there is. A magic number that is cut short,
 * or has one bit wrong, still counts where no text would look so: the decoder then reports it.
 */
enum wrapping sniff(struct bytes head);
/* The same without tar, so that 10 bytes are enough. */
enum wrapping sniff_magic(struct bytes head);
const char *wrapping_name(enum wrapping wrapping);
