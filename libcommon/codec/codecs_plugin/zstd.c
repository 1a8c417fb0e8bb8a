/* zstd.c - decode and encode zstd. */
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/layout.h"
#include "codecs.h"

/* Besides the window: the tables, and a block each of input and output. */
enum { DECODER_MEMORY = 512 * 1024 };
/* On lines of text, level 3 is slower and no smaller. */
enum { LEVEL = 1 };

/* 0 if the header is cut or wrong, which decoding then reports. */
static uint64_t
window_size(struct bytes head)
{
	uint64_t content = ZSTD_getFrameContentSize(head.data, head.size), base;
	uint8_t window;

	if (content == ZSTD_CONTENTSIZE_ERROR)
		return 0;
	if (head.data[ZSTD_DESCRIPTOR_AT] & ZSTD_HAS_NO_WINDOW)
		return MIN(content, UINT64_MAX / 2);
	window = (uint8_t)head.data[ZSTD_DESCRIPTOR_AT + 1];
	base = (uint64_t)KIB << (window >> 3);
	return MIN(content, base + base / 8 * (window & 7));
}

static int
start_zstd(void *state, struct bytes head, struct decoder_memory *memory, struct error *e)
{
	ZSTD_DCtx **context = state;

	if (*context == NULL && (*context = ZSTD_createDCtx()) == NULL)
		return fail_allocation(e);
	ZSTD_DCtx_setParameter(*context, ZSTD_d_windowLogMax,
	                       ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	/* The library would take a damaged magic number for an old format, with no limit. */
	if (head.size >= 4 && load32(head.data) != ZSTD_MAGICNUMBER)
		return fail(e, FAULT_DATA, "the header is wrong");
	return decoder_memory_reserve(memory, DECODER_MEMORY + window_size(head), e);
}

static int
step_zstd(void *state, struct flow *flow, struct error *e)
{
	ZSTD_DCtx **context = state;
	ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
	ZSTD_outBuffer out = {flow->out, flow->room, 0};
	size_t status = ZSTD_decompressStream(*context, &out, &in);

	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return fail_allocation(e);
	if (ZSTD_isError(status))
		return fail_somewhere(flow, ZSTD_getErrorName(status), e);
	flow_leave(flow, in.size - in.pos, out.size - out.pos);
	return status == 0;
}

static void
release_zstd(void *state)
{
	ZSTD_freeDCtx(*(ZSTD_DCtx **)state);
}

const struct codec zstd_codec = {sizeof(ZSTD_DCtx *), start_zstd, step_zstd, release_zstd};

static void *
open_encoder(void)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (context != NULL) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	}
	return context;
}

static int
compress_zstd(void *context, struct bytes data, struct buffer *out, struct error *e)
{
	size_t most = ZSTD_compressBound(data.size), size;

	if (context == NULL)
		return fail_allocation(e);
	size = ZSTD_compress2(context, buffer_reserve(out, most), most, data.data, data.size);
	if (ZSTD_isError(size))
		return fail(e, FAULT_SYSTEM, "cannot compress with zstd: %s",
		            ZSTD_getErrorName(size));
	out->size += size;
	return 0;
}

static void
close_encoder(void *context)
{
	ZSTD_freeCCtx(context);
}

const struct encoder zstd_encoder = {open_encoder, compress_zstd, close_encoder};
