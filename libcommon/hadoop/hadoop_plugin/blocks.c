/*
 * blocks.c - Hadoop's framing of snappy and lz4. A block is its plain size, and then compressed
 * chunks, each after its own size, until they make that much. There is no checksum.
 */
#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>

#include "base/memory.h"
#include "hadoop.h"
#include "hadoop/pair.h"

/* Hadoop reads a chunk into a buffer of 256 KiB, which it must fit even if it has grown. */
enum { SIZE_BYTES = 4, WRITTEN_MOST = 200 * 1024, CHUNK_MOST = 16 << 20 };

struct block_decoder {
	struct hadoop_decoder decoder;
	enum wrapping codec;
	struct decoder_memory *memory;
	uint64_t due; /* from the current block */
	struct buffer packed, plain;
	size_t given;
};

static int
fail_block(const struct block_decoder *d, const char *how, struct error *e)
{
	return fail(e, FAULT_DATA, "the %s data is %s at byte %ju", wrapping_name(d->codec), how,
	            (uintmax_t)d->decoder.from->offset);
}

static int
take_bytes(struct block_decoder *d, size_t size, struct error *e)
{
	struct feed *from = d->decoder.from;

	for (buffer_set(&d->packed, bytes_of("")); d->packed.size < size;) {
		int got = feed_hold(from, 1, e);

		if (got <= 0)
			return got < 0 ? -1 : fail_block(d, "cut short", e);
		buffer_add(&d->packed,
		           feed_take(from, MIN(from->held.size, size - d->packed.size)));
	}
	return 0;
}

static int
decode_chunk(struct block_decoder *d, struct error *e)
{
	size_t size, room = MIN(d->due, CHUNK_MOST);
	char *to;

	if (take_bytes(d, SIZE_BYTES, e) < 0)
		return -1;
	if ((size = load_big_endian(d->packed.data, SIZE_BYTES)) > CHUNK_MOST)
		return fail_block(d, "damaged", e);
	if (decoder_memory_reserve(d->memory, size + room, e) < 0 || take_bytes(d, size, e) < 0)
		return -1;
	d->plain.size = d->given = 0;
	to = buffer_reserve(&d->plain, room);
	if (d->codec == WRAP_HADOOP_LZ4) {
		const int decoded = LZ4_decompress_safe(d->packed.data, to, (int)size, (int)room);

		room = (size_t)MAX(decoded, 0);
	} else if (snappy_uncompress(d->packed.data, size, to, &room) != SNAPPY_OK) {
		room = 0;
	}
	d->plain.size = room;
	d->due -= room;
	return room > 0 ? 0 : fail_block(d, "damaged", e);
}

static ssize_t
read_blocks(struct source *self, char *to, size_t size, struct error *e)
{
	struct block_decoder *d = (struct block_decoder *)self;

	while (d->given == d->plain.size) {
		int got = d->due > 0 ? 1 : feed_hold(d->decoder.from, 1, e);

		if (got <= 0)
			return got;
		if (d->due > 0 ? decode_chunk(d, e) < 0 : take_bytes(d, SIZE_BYTES, e) < 0)
			return -1;
		if (d->given == d->plain.size)
			d->due = load_big_endian(d->packed.data, SIZE_BYTES);
	}
	size = MIN(size, d->plain.size - d->given);
	memcpy(to, d->plain.data + d->given, size);
	d->given += size;
	return (ssize_t)size;
}

static void
close_blocks(struct hadoop_decoder *self)
{
	buffer_free(&((struct block_decoder *)self)->packed);
	buffer_free(&((struct block_decoder *)self)->plain);
	free(self);
}

static struct hadoop_decoder *
open_block_decoder(enum wrapping codec, struct feed *from, struct decoder_memory *memory)
{
	struct block_decoder *d = allocate(1, sizeof *d);

	*d = (struct block_decoder){{{read_blocks}, from, close_blocks}, codec, memory};
	return &d->decoder;
}

/* An encoder's state says whether it has written. */
static void *
open_encoder(void)
{
	return allocate(1, sizeof(bool));
}

static int
compress_blocks(enum wrapping codec, bool *has_written, struct bytes data, struct buffer *out,
                struct error *e)
{
	/* An empty file is one empty block. */
	if (data.size == 0 && !*has_written)
		add_big_endian(out, 0, SIZE_BYTES);
	*has_written = true;
	while (data.size > 0) {
		const struct bytes plain = bytes_head(data, WRITTEN_MOST);
		size_t size = (size_t)2 * WRITTEN_MOST;
		char *to;

		add_big_endian(out, plain.size, SIZE_BYTES);
		to = buffer_reserve(out, SIZE_BYTES + size) + SIZE_BYTES;
		if (codec == WRAP_HADOOP_LZ4)
			size = (size_t)LZ4_compress_default(plain.data, to, (int)plain.size,
			                                    (int)size);
		else if (snappy_compress(plain.data, plain.size, to, &size) != SNAPPY_OK)
			size = 0;
		if (size == 0)
			return fail(e, FAULT_SYSTEM, "cannot compress a block");
		store32(to - SIZE_BYTES, __builtin_bswap32((uint32_t)size));
		buffer_extend_to(out, to + size);
		data = bytes_after(data, plain.size);
	}
	return 0;
}

static int
compress_snappy(void *state, struct bytes data, struct buffer *out, struct error *e)
{
	return compress_blocks(WRAP_HADOOP_SNAPPY, state, data, out, e);
}

static int
compress_lz4(void *state, struct bytes data, struct buffer *out, struct error *e)
{
	return compress_blocks(WRAP_HADOOP_LZ4, state, data, out, e);
}

const struct hadoop_plugin mr_hadoop = {
    open_inflater,
    open_block_decoder,
    &deflate_encoder,
    &bzip2_encoder,
    &(const struct encoder){open_encoder, compress_snappy, free},
    &(const struct encoder){open_encoder, compress_lz4, free}};
