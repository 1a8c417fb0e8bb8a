/* summary.h - a job's totals, from the attempts that count, as its journal tells them. */
#pragma once

#include "proto/journal.h"

struct summary {
	struct counters counters;
	struct large_key largest_partitions[LARGEST_KEYS];
	uint64_t endings[PHASE_COUNT][ENDING_COUNT]; /* how many attempts ended in each way */
	/* For each task, one more than the number of the attempt that counts, or 0. */
	uint32_t *committed[PHASE_COUNT];
	size_t tasks[PHASE_COUNT];
};

/* Free it even on failure. */
int summary_load(struct summary *s, const char *journal, struct error *e) MUST_CHECK;
bool summary_counts(const struct summary *s, struct attempt_id id);
void summary_print(const struct summary *s, FILE *to);
void summary_free(struct summary *s);
