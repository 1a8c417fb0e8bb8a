/*
 * frames.h - find where frames end without decoding them. bgzip and multi-frame zstd files are rows
 * of frames, and any run of whole frames can be decoded alone.
 */
#pragma once

#include <stdint.h>

/*
 * Returns the offset after the frame at offset, found from headers only, or 0 if no such frame lies
 * there within size, which is the whole file's. The last block of a bgzip file that lacks its end
 * block gives 0 too: only unpack_open can tell that such a file was cut.
 */
uint64_t frame_end(int fd, uint64_t offset, uint64_t size);
