#include "base/hash.h"

#include "base/memory.h"

/* Compiled in, since loading one more library would be paid for by every task. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t
hash_bytes(struct bytes data, uint64_t seed)
{
	return XXH3_64bits_withSeed(data.data, data.size, seed);
}

uint64_t
hash_number(uint64_t n, uint64_t seed)
{
	char stored[sizeof n];

	store64(stored, n);
	return hash_bytes((struct bytes){stored, sizeof stored}, seed);
}

struct running_hash {
	XXH64_state_t state;
};

struct running_hash *
running_hash_new(void)
{
	struct running_hash *h = allocate(1, sizeof *h);

	XXH64_reset(&h->state, 0);
	return h;
}

void
running_hash_add(struct running_hash *h, struct bytes part)
{
	XXH64_update(&h->state, part.data, part.size);
}

uint64_t
running_hash_take(struct running_hash *h)
{
	uint64_t hash = XXH64_digest(&h->state);

	XXH64_reset(&h->state, 0);
	return hash;
}
