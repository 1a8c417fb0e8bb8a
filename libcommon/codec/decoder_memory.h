/* decoder_memory.h - one decoder's part of the memory that a file's decoders have in all. */
#pragma once

#include "base/error.h"

struct decoder_memory {
	size_t *left;
	size_t held;
};

/* Hold at least that much in all, or fail with FAULT_MEMORY. */
int decoder_memory_reserve(struct decoder_memory *m, uint64_t size, struct error *e) MUST_CHECK;
void decoder_memory_release(struct decoder_memory *m);
