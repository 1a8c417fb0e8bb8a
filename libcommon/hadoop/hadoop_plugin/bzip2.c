/* bzip2.c - write .bz2 files. */
#include <bzlib.h>
#include <err.h>
#include <stdlib.h>

#include "base/memory.h"
#include "hadoop.h"

static void *
open_bzip2(void)
{
	bz_stream *stream = allocate(1, sizeof *stream);

	if (BZ2_bzCompressInit(stream, 9, 0, 0) != BZ_OK)
		errx(EXIT_FAILURE, "out of memory");
	return stream;
}

static int
compress_bzip2(void *state, struct bytes data, struct buffer *out, struct error *e)
{
	bz_stream *stream = state;
	int status;

	stream->next_in = (char *)data.data;
	stream->avail_in = (unsigned)data.size;
	do {
		stream->next_out = buffer_reserve(out, CHUNK_SIZE);
		stream->avail_out = CHUNK_SIZE;
		if ((status = BZ2_bzCompress(stream, data.size > 0 ? BZ_RUN : BZ_FINISH)) < 0)
			return fail(e, FAULT_SYSTEM, "bzip2 cannot compress (error %d)", status);
		buffer_extend_to(out, stream->next_out);
	} while (stream->avail_in > 0 || status == BZ_FINISH_OK);
	return 0;
}

static void
close_bzip2(void *stream)
{
	BZ2_bzCompressEnd(stream);
	free(stream);
}

const struct encoder bzip2_encoder = {open_bzip2, compress_bzip2, close_bzip2};
