/* squeeze.c - compress and decompress the blocks of segments. */
#include "segment/squeeze.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/memory.h"

/* Matches only: coding the bytes between them takes longer than a network needs to carry them. */
enum { LEVEL = -1 };

/* Each is made when it is first needed. */
struct squeezer {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
};

static struct squeezer *
open_squeezer(void)
{
	return allocate(1, sizeof(struct squeezer));
}

static size_t
compress(struct squeezer *s, struct bytes plain, char *to, size_t room)
{
	size_t size;

	if (s->compressor == NULL)
		s->compressor = require_memory(ZSTD_createCCtx());
	size = ZSTD_compressCCtx(s->compressor, to, room, plain.data, plain.size, LEVEL);
	return ZSTD_isError(size) ? 0 : size;
}

static bool
decompress(struct squeezer *s, struct bytes packed, char *to, size_t size)
{
	if (s->decompressor == NULL)
		s->decompressor = require_memory(ZSTD_createDCtx());
	return ZSTD_decompressDCtx(s->decompressor, to, size, packed.data, packed.size) == size;
}

static void
close_squeezer(struct squeezer *s)
{
	ZSTD_freeCCtx(s->compressor);
	ZSTD_freeDCtx(s->decompressor);
	free(s);
}

const struct squeeze_plugin mr_squeeze = {open_squeezer, compress, decompress, close_squeezer};
