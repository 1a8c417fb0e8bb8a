/* hash.h - the one hash of formats and partitions: XXH3, whose values never change. */
#pragma once

#include "base/bytes.h"

uint64_t hash_bytes(struct bytes data, uint64_t seed);
/* Fold a number into a running hash. */
uint64_t hash_number(uint64_t n, uint64_t seed);
