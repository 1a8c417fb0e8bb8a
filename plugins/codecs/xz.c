/* xz.c - decode xz. */
#include <lzma.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codecs.h"

struct xz {
	struct share *memory;
	lzma_stream stream;
};

static void *
open_xz(struct share *memory)
{
	struct xz *x = allocate(1, sizeof *x);

	*x = (struct xz){memory, LZMA_STREAM_INIT};
	return x;
}

/* Each block has its own needs. The limit is what we hold, so that the library stops to ask. */
static int
start_xz(void *state, struct bytes head, struct error *e)
{
	struct xz *x = state;
	uint64_t limit = MAX(x->memory->held, 1);

	(void)head;
	if (lzma_stream_decoder(&x->stream, limit, LZMA_TELL_UNSUPPORTED_CHECK) != LZMA_OK)
		return fail_allocation(e);
	return 0;
}

static int
step_xz(void *state, struct flow *flow, struct error *e)
{
	struct xz *x = state;
	lzma_stream *s = &x->stream;
	lzma_ret status;

	s->next_in = (const uint8_t *)flow->in.data;
	s->avail_in = flow->in.size;
	s->next_out = (uint8_t *)flow->out;
	s->avail_out = flow->room;
	while ((status = lzma_code(s, LZMA_RUN)) == LZMA_MEMLIMIT_ERROR) {
		if (share_claim(x->memory, lzma_memusage(s), e) < 0)
			return -1;
		if ((status = lzma_memlimit_set(s, x->memory->held)) != LZMA_OK)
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
close_xz(void *state)
{
	struct xz *x = state;

	lzma_end(&x->stream);
	free(x);
}

const struct codec xz_codec = {open_xz, start_xz, step_xz, close_xz};
