#include "codec/decoder_memory.h"

#include <inttypes.h>

int
share_claim(struct share *s, uint64_t size, struct error *e)
{
	size_t most = s->held + *s->left;

	if (size > most)
		return fail(e, FAULT_MEMORY,
		            "decoding needs %" PRIu64 " KiB, and --memory leaves %zu KiB for that",
		            (size - 1) / KIB + 1, most / KIB);
	s->held = MAX(s->held, size);
	*s->left = most - s->held;
	return 0;
}

void
share_release(struct share *s)
{
	*s->left += s->held;
	s->held = 0;
}
