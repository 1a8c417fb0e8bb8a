#include "codec/decoder_memory.h"

#include <inttypes.h>

int
decoder_memory_reserve(struct decoder_memory *m, uint64_t size, struct error *e)
{
	size_t most = m->held + *m->left;

	if (size > most)
		return fail(e, FAULT_MEMORY,
		            "decoding needs %" PRIu64 " KiB, and --memory leaves %zu KiB for that",
		            (size - 1) / KIB + 1, most / KIB);
	m->held = MAX(m->held, size);
	*m->left = most - m->held;
	return 0;
}

void
decoder_memory_release(struct decoder_memory *m)
{
	*m->left += m->held;
	m->held = 0;
}
