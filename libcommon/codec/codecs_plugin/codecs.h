/* codecs.h - the adapters that make up the plugin. */
#pragma once

#include "codec/plugin.h"

extern const struct codec gzip_codec, zstd_codec, bzip2_codec, xz_codec, lz4_codec;
extern const struct encoder gzip_encoder, zstd_encoder;

/* Note that a library has left that much of the input, and of the room. */
static inline void
flow_leave(struct flow *flow, size_t input, size_t room)
{
	flow->in = bytes_after(flow->in, flow->in.size - input);
	flow->out += flow->room - room;
	flow->room = room;
}

static inline int
fail_allocation(struct error *e)
{
	return fail(e, FAULT_SYSTEM, "out of memory");
}

/* For a library that does not say how far into the input it got. */
static inline int
fail_somewhere(struct flow *flow, const char *cause, struct error *e)
{
	flow_leave(flow, 0, flow->room);
	return fail(e, FAULT_DATA, "%s", cause);
}
