/* budget.h - how a stage shares out its --memory. */
#pragma once

#include "base/bytes.h"

/* What a process of ours has resident before it holds any data: code, stacks and small buffers. */
#define PROCESS_OVERHEAD (3 * MIB)
#define STAGE_LEAST_MEMORY (4 * MIB)
#define JOB_LEAST_MEMORY (32 * MIB)
#define CLUSTER_LEAST_MEMORY (96 * MIB)

static inline size_t
usable_memory(size_t memory)
{
	return memory - PROCESS_OVERHEAD;
}

/* The longest record. One is held in several places at once, and a merge needs two at least. */
static inline size_t
record_limit(size_t memory)
{
	return MIN(usable_memory(memory) / 16, 256 * MIB);
}

/* Offsets in a sort buffer have 32 bits. */
#define SORT_BUFFER_MOST (2 * GIB)

/* The size of each of a sorter's buffers: two, or three with a combiner. */
static inline size_t
sort_buffer_size(size_t memory, bool combining)
{
	/* The rest is for the key table, and for records on their way in and out. */
	size_t sixteenths = combining ? 3 : 5;

	return MIN(usable_memory(memory) / 16 * sixteenths, SORT_BUFFER_MOST);
}

/* The same for a sorter that expects no spill, and so has no use for two. */
static inline size_t
lone_buffer_size(size_t memory)
{
	return MIN(2 * sort_buffer_size(memory, false), SORT_BUFFER_MOST);
}

static inline size_t
key_table_memory(size_t memory)
{
	return usable_memory(memory) / 16 * 2;
}

/* What the readers of a merge may hold. */
static inline size_t
merge_memory(size_t memory, bool combining)
{
	return usable_memory(memory) / 16 * (combining ? 5 : 10);
}
