#include "base/hash.h"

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
