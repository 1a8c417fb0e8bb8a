/* bgzf.c - encode gzip with ISA-L, in the blocks that bgzip writes. */
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/layout.h"
#include "codecs.h"

/* Fits in a block even if it has to be stored as it is. */
enum { PLAIN_MOST = 0xff00 };

struct bgzf {
	struct isal_zstream stream;
	uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

static void *
open_bgzf(void)
{
	return allocate(1, sizeof(struct bgzf));
}

static int
pack_block(struct bgzf *b, struct bytes data, struct buffer *out, struct error *e)
{
	struct isal_zstream *s = &b->stream;
	char *block = buffer_reserve(out, BGZF_BLOCK_MOST);
	uint16_t stated_size;

	isal_deflate_stateless_init(s);
	s->level = 1;
	s->level_buf = b->tables;
	s->level_buf_size = sizeof b->tables;
	s->gzip_flag = IGZIP_GZIP_NO_HDR;
	s->end_of_stream = 1;
	s->next_in = (uint8_t *)data.data;
	s->avail_in = (uint32_t)data.size;
	s->next_out = (uint8_t *)block + BGZF_HEAD_SIZE;
	s->avail_out = BGZF_BLOCK_MOST - BGZF_HEAD_SIZE;
	if (isal_deflate_stateless(s) != COMP_OK)
		return fail(e, FAULT_SYSTEM, "cannot compress with gzip");
	stated_size = htole16((uint16_t)((char *)s->next_out - block - 1));
	memcpy(block, BGZF_END.data, BGZF_SIZE_AT);
	memcpy(block + BGZF_SIZE_AT, &stated_size, sizeof stated_size);
	buffer_extend_to(out, (char *)s->next_out);
	return 0;
}

static int
pack_bgzf(void *state, struct bytes data, struct buffer *out, struct error *e)
{
	if (data.size == 0)
		buffer_add(out, BGZF_END);
	for (size_t done = 0; done < data.size; done += PLAIN_MOST)
		if (pack_block(state, bytes_head(bytes_after(data, done), PLAIN_MOST), out, e) < 0)
			return -1;
	return 0;
}

const struct encoder gzip_encoder = {open_bgzf, pack_bgzf, free};
