/* deflate.c - .deflate files, which hold zlib streams. */
#define ZLIB_CONST
#include <err.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/memory.h"
#include "hadoop.h"

struct inflater {
	struct hadoop_decoder decoder;
	z_stream zlib;
	bool between_streams;
};

static ssize_t
read_inflated(struct source *self, char *to, size_t size, struct error *e)
{
	struct inflater *d = (struct inflater *)self;
	struct feed *from = d->decoder.from;

	d->zlib.next_out = (Bytef *)to;
	d->zlib.avail_out = (uInt)size;
	while (d->zlib.avail_out == size) {
		int got = feed_hold(from, 1, e), status;

		if (got < 0 || (got == 0 && d->between_streams))
			return got;
		d->zlib.next_in = (const Bytef *)from->held.data;
		d->zlib.avail_in = (uInt)from->held.size;
		status = inflate(&d->zlib, Z_NO_FLUSH);
		feed_take(from, from->held.size - d->zlib.avail_in);
		if ((d->between_streams = status == Z_STREAM_END))
			inflateReset(&d->zlib);
		else if (status != Z_OK)
			return fail(e, FAULT_DATA, "the deflate data is %s at byte %ju",
			            status == Z_BUF_ERROR ? "cut short" : "damaged",
			            (uintmax_t)from->offset);
	}
	return (ssize_t)(size - d->zlib.avail_out);
}

static void
close_inflater(struct hadoop_decoder *self)
{
	inflateEnd(&((struct inflater *)self)->zlib);
	free(self);
}

struct hadoop_decoder *
open_inflater(struct feed *from)
{
	struct inflater *d = allocate(1, sizeof *d);

	d->decoder = (struct hadoop_decoder){{read_inflated}, from, close_inflater};
	if (inflateInit(&d->zlib) != Z_OK)
		errx(EXIT_FAILURE, "out of memory");
	return &d->decoder;
}

static void *
open_deflater(void)
{
	z_stream *zlib = allocate(1, sizeof *zlib);

	if (deflateInit(zlib, Z_DEFAULT_COMPRESSION) != Z_OK)
		errx(EXIT_FAILURE, "out of memory");
	return zlib;
}

static int
deflate_more(void *state, struct bytes data, struct buffer *out, struct error *e)
{
	z_stream *zlib = state;

	zlib->next_in = (const Bytef *)data.data;
	zlib->avail_in = (uInt)data.size;
	do {
		zlib->next_out = (Bytef *)buffer_reserve(out, CHUNK_SIZE);
		zlib->avail_out = CHUNK_SIZE;
		if (deflate(zlib, data.size > 0 ? Z_NO_FLUSH : Z_FINISH) == Z_STREAM_ERROR)
			return fail(e, FAULT_SYSTEM, "zlib cannot compress");
		buffer_extend_to(out, (char *)zlib->next_out);
	} while (zlib->avail_out == 0);
	return 0;
}

static void
close_deflater(void *zlib)
{
	deflateEnd(zlib);
	free(zlib);
}

const struct encoder deflate_encoder = {open_deflater, deflate_more, close_deflater};
