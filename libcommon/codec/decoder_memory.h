/* decoder_memory.h - one decoder's part of the memory that all the decoders of a file have between
 * them. */
#pragma once

#include "base/error.h"

struct share {
	size_t *left;
	size_t held;
};

/* Hold at least that much in all, or fail with FAULT_MEMORY. */
int share_claim(struct share *s, uint64_t size, struct error *e) MUST_CHECK;
void share_release(struct share *s);
