/* gzip.c - decode gzip with ISA-L. */
#include <isa-l/igzip_lib.h>

#include "codecs.h"

enum { FLAGS_AT = 3, RESERVED_FLAGS = 0xe0 };

struct gzip {
	bool in_header;
	struct isal_gzip_header header;
	struct inflate_state inflate;
};

static int
start_gzip(void *state, struct bytes head, struct decoder_memory *memory, struct error *e)
{
	struct gzip *g = state;

	if (head.size > FLAGS_AT && (head.data[FLAGS_AT] & RESERVED_FLAGS) != 0)
		return fail(e, FAULT_DATA, "the header is wrong");
	isal_inflate_init(&g->inflate);
	g->header = (struct isal_gzip_header){0};
	g->in_header = true;
	return decoder_memory_reserve(memory, sizeof *g, e);
}

static int
step_gzip(void *state, struct flow *flow, struct error *e)
{
	struct gzip *g = state;
	struct inflate_state *s = &g->inflate;
	int status = ISAL_DECOMP_OK;

	s->next_in = (uint8_t *)flow->in.data;
	s->avail_in = (uint32_t)flow->in.size;
	s->next_out = (uint8_t *)flow->out;
	s->avail_out = (uint32_t)flow->room;
	/* Left to itself, isal_inflate fails a header with a checksum that spans two reads. */
	if (g->in_header && (status = isal_read_gzip_header(s, &g->header)) == ISAL_DECOMP_OK) {
		g->in_header = false;
		s->crc_flag = ISAL_GZIP_NO_HDR_VER;
	}
	if (!g->in_header)
		status = isal_inflate(s);
	flow_leave(flow, s->avail_in, s->avail_out);
	if (status == ISAL_INCORRECT_CHECKSUM)
		return fail(e, FAULT_DATA, "the checksum or length is wrong");
	if (status < 0)
		return fail(e, FAULT_DATA, "%s is wrong", g->in_header ? "the header" : "a block");
	return s->block_state == ISAL_BLOCK_FINISH;
}

const struct codec gzip_codec = {sizeof(struct gzip), start_gzip, step_gzip};
