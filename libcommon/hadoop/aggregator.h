/* aggregator.h - the reducer that is called "aggregate". */
#pragma once

#include "hadoop/pair.h"

/*
 * The part of a value that its key's function counts the occurrences of, which is nothing for
 * most. Pairs must come sorted by it within a key, so that no set of them need be held.
 */
struct bytes aggregator_item(const struct pair *pair);

struct aggregator {
	struct pairs pairs;
	struct pairs *from;
	struct pair ahead;
	bool started, has_ahead;
	uint64_t groups;

	struct buffer key, text, result; /* text is the best string so far, or the last item */
	uint64_t count;
	int64_t integer;
	double real;
	int64_t *totals; /* of each item */
	size_t item_count;
};

struct aggregator aggregator(struct pairs *from);
void aggregator_free(struct aggregator *a);
