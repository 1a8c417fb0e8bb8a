/* lz4.c - decode lz4 frames. */
#include <lz4frame.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codecs.h"

enum { LEGACY_MAGIC = 0x184c2102, BLOCK_SIZE_AT = 5 };
/* Besides a block each of input and output: the history that linked blocks refer to. */
enum { DECODER_MEMORY = 128 * 1024 };

struct lz4 {
	struct share *memory;
	LZ4F_dctx *context;
};

static void *
open_lz4(struct share *memory)
{
	struct lz4 *l = allocate(1, sizeof *l);

	l->memory = memory;
	if (LZ4F_isError(LZ4F_createDecompressionContext(&l->context, LZ4F_VERSION)))
		l->context = NULL;
	return l;
}

static int
start_lz4(void *state, struct bytes head, struct error *e)
{
	struct lz4 *l = state;
	size_t block;

	if (l->context == NULL)
		return fail_allocation(e);
	if (head.size <= BLOCK_SIZE_AT)
		return 0;
	if (load32(head.data) == LEGACY_MAGIC)
		return fail(e, FAULT_DATA, "the legacy format of lz4 -l cannot be read");
	block = (size_t)256 << 2 * (head.data[BLOCK_SIZE_AT] >> 4 & 7);
	return share_claim(l->memory, DECODER_MEMORY + 2 * block, e);
}

static int
step_lz4(void *state, struct flow *flow, struct error *e)
{
	struct lz4 *l = state;
	size_t used = flow->in.size, made = flow->room;
	size_t status = LZ4F_decompress(l->context, flow->out, &made, flow->in.data, &used, NULL);

	if (LZ4F_isError(status))
		return fail_somewhere(flow, LZ4F_getErrorName(status), e);
	flow_leave(flow, flow->in.size - used, flow->room - made);
	return status == 0;
}

static void
close_lz4(void *state)
{
	struct lz4 *l = state;

	LZ4F_freeDecompressionContext(l->context);
	free(l);
}

const struct codec lz4_codec = {open_lz4, start_lz4, step_lz4, close_lz4};
