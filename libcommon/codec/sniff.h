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

/* How much of a file's start is_packed needs, if the file has that much. */
enum { SNIFF_SIZE = 1024 };

/* Is this the start of a compressed file or an archive? Loads no decoder. */
bool is_packed(const char *name, struct bytes head);

/*
 * head is all there is, or so much that sniff_needs_more is false. A magic number that is cut
 * short, or has one bit wrong, still counts where no text would look so: the decoder then reports
 * it.
 */
enum wrapping sniff(const char *name, struct bytes head);
/* Could more bytes change the answer? The rest of a pipe may be a long time coming. */
bool sniff_needs_more(struct bytes head);
/* Was a file cut so early, if not to nothing, that only its name shows that it was packed? */
bool is_stump(const char *name, struct bytes whole);
/* As sniff without tar, so that 10 bytes are enough. */
enum wrapping sniff_magic(struct bytes head);
const char *wrapping_name(enum wrapping wrapping);
