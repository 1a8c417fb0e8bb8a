/* bzip2.c - decode bzip2. */
#include <bzlib.h>

#include "codecs.h"

/* The header's digit is the block size in units of 100,000 bytes, and each byte takes four. */
enum { LEVEL_AT = 3, LEVEL_MEMORY = 400000, DECODER_MEMORY = 100000 };

static int
start_bzip2(void *state, struct bytes head, struct decoder_memory *memory, struct error *e)
{
	size_t level = head.size > LEVEL_AT ? head.data[LEVEL_AT] & 0xf : 0;

	if (decoder_memory_reserve(memory, DECODER_MEMORY + level * LEVEL_MEMORY, e) < 0)
		return -1;
	/* The library has no reset. Ending a stream that never began does nothing. */
	BZ2_bzDecompressEnd(state);
	return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK ? 0 : fail_allocation(e);
}

static int
step_bzip2(void *state, struct flow *flow, struct error *e)
{
	bz_stream *s = state;
	int status;

	s->next_in = (char *)flow->in.data;
	s->avail_in = (unsigned)flow->in.size;
	s->next_out = flow->out;
	s->avail_out = (unsigned)flow->room;
	status = BZ2_bzDecompress(s);
	flow_leave(flow, s->avail_in, s->avail_out);
	if (status == BZ_MEM_ERROR)
		return fail_allocation(e);
	if (status < 0)
		return fail(e, FAULT_DATA, "%s is wrong",
		            status == BZ_DATA_ERROR_MAGIC ? "the header"
		                                          : "a block or its checksum");
	return status == BZ_STREAM_END;
}

static void
release_bzip2(void *state)
{
	BZ2_bzDecompressEnd(state);
}

const struct codec bzip2_codec = {sizeof(bz_stream), start_bzip2, step_bzip2, release_bzip2};
