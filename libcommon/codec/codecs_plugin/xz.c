/* xz.c - decode xz, and the older lzma and lzip. */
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
static uint64_t
memory_limit(const struct xz *x)
{
	return MAX(x->memory->held, 1);
}

static int
start_xz(void *state, struct bytes head, struct error *e)
{
	struct xz *x = state;

	(void)head;
	if (lzma_stream_decoder(&x->stream, memory_limit(x), LZMA_TELL_UNSUPPORTED_CHECK) !=
	    LZMA_OK)
		return fail_allocation(e);
	return 0;
}

static int
start_lzma(void *state, struct bytes head, struct error *e)
{
	struct xz *x = state;

	(void)head;
	return lzma_alone_decoder(&x->stream, memory_limit(x)) == LZMA_OK ? 0 : fail_allocation(e);
}

static int
start_lzip(void *state, struct bytes head, struct error *e)
{
	struct xz *x = state;

	(void)head, (void)x;
#if LZMA_VERSION >= 50040002
	return lzma_lzip_decoder(&x->stream, memory_limit(x), 0) == LZMA_OK ? 0
	                                                                    : fail_allocation(e);
#else
	return fail(e, FAULT_USAGE, "only a build with liblzma 5.4 or later can read it");
#endif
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
const struct codec lzma_codec = {open_xz, start_lzma, step_xz, close_xz};
const struct codec lzip_codec = {open_xz, start_lzip, step_xz, close_xz};
