/* xz.c - decode xz, and the older lzma and lzip. */
#include <lzma.h>

#include "codecs.h"

/* Each block has its own needs. The limit is what we hold, so that the library stops to ask. */
static int
start_xz(void *stream, struct bytes head, struct decoder_memory *memory, struct error *e)
{
	const enum wrapping wrapping = sniff_magic(head);
	const uint64_t limit = MAX(memory->held, 1);
	lzma_ret status;

	if (wrapping == WRAP_XZ)
		status = lzma_stream_decoder(stream, limit, LZMA_TELL_UNSUPPORTED_CHECK);
	else if (wrapping == WRAP_LZMA)
		status = lzma_alone_decoder(stream, limit);
	else
#if LZMA_VERSION >= 50040002
		status = lzma_lzip_decoder(stream, limit, 0);
#else
		return fail(e, FAULT_USAGE, "only a build with liblzma 5.4 or later can read it");
#endif
	return status == LZMA_OK ? 0 : fail_allocation(e);
}

static int
step_xz(void *state, struct flow *flow, struct error *e)
{
	lzma_stream *s = state;
	lzma_ret status;

	s->next_in = (const uint8_t *)flow->in.data;
	s->avail_in = flow->in.size;
	s->next_out = (uint8_t *)flow->out;
	s->avail_out = flow->room;
	while ((status = lzma_code(s, LZMA_RUN)) == LZMA_MEMLIMIT_ERROR) {
		if (decoder_memory_reserve(flow->memory, lzma_memusage(s), e) < 0)
			return -1;
		if ((status = lzma_memlimit_set(s, flow->memory->held)) != LZMA_OK)
			break;
	}
	flow_leave(flow, s->avail_in, s->avail_out);
	switch (status) {
	case LZMA_OK:
	case LZMA_BUF_ERROR:
		return 0;
	case LZMA_STREAM_END:
		return 1;
	case LZMA_MEM_ERROR:
		return fail_allocation(e);
	case LZMA_FORMAT_ERROR:
		return fail(e, FAULT_DATA, "the header is wrong");
	case LZMA_OPTIONS_ERROR:
	case LZMA_UNSUPPORTED_CHECK:
		return fail(e, FAULT_DATA, "it names an unknown filter or checksum");
	default:
		return fail(e, FAULT_DATA, "a block or its checksum is wrong");
	}
}

static void
release_xz(void *stream)
{
	lzma_end(stream);
}

const struct codec xz_codec = {sizeof(lzma_stream), start_xz, step_xz, release_xz};
