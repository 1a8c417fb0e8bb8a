/* lz4.c - decode lz4 frames. */
#include <lz4frame.h>

#include "codecs.h"

enum { LEGACY_MAGIC = 0x184c2102, BLOCK_SIZE_AT = 5 };
/* Besides a block each of input and output: the history that linked blocks refer to. */
enum { DECODER_MEMORY = 128 * 1024 };

static int
start_lz4(void *state, struct bytes head, struct decoder_memory *memory, struct error *e)
{
	LZ4F_dctx **context = state;
	size_t block;

	if (*context == NULL &&
	    LZ4F_isError(LZ4F_createDecompressionContext(context, LZ4F_VERSION)))
		return fail_allocation(e);
	if (head.size <= BLOCK_SIZE_AT)
		return 0;
	if (load32(head.data) == LEGACY_MAGIC)
		return fail(e, FAULT_DATA, "the legacy format of lz4 -l cannot be read");
	block = (size_t)256 << 2 * (head.data[BLOCK_SIZE_AT] >> 4 & 7);
	return decoder_memory_reserve(memory, DECODER_MEMORY + 2 * block, e);
}

static int
step_lz4(void *state, struct flow *flow, struct error *e)
{
	LZ4F_dctx **context = state;
	size_t used = flow->in.size, made = flow->room;
	size_t status = LZ4F_decompress(*context, flow->out, &made, flow->in.data, &used, NULL);

	if (LZ4F_isError(status))
		return fail_somewhere(flow, LZ4F_getErrorName(status), e);
	flow_leave(flow, flow->in.size - used, flow->room - made);
	return status == 0;
}

static void
release_lz4(void *state)
{
	LZ4F_freeDecompressionContext(*(LZ4F_dctx **)state);
}

const struct codec lz4_codec = {sizeof(LZ4F_dctx *), start_lz4, step_lz4, release_lz4};
