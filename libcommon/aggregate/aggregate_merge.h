/* aggregate_merge.h - finish aggregates over merged groups. */
#pragma once

#include "aggregate/aggregate_state.h"
#include "segment/group.h"

/* Holds a copy of one group while it looks at the next. */
struct lookahead {
	struct groups *from;
	const struct group *next; /* NULL at the end */
	bool started;
	struct group held;
	struct buffer key, body;
};

/* Partial totals, with those of each key merged into one. */
struct merged_totals {
	struct groups groups;
	const struct sort_spec *spec;
	struct lookahead ahead;
	struct buffer heap, scratch;
};

struct merged_totals merged_totals(struct groups *from, const struct sort_spec *spec);
void merged_totals_free(struct merged_totals *f);

/* Merged totals as the lines that are printed. */
struct results {
	struct groups groups;
	const struct sort_spec *spec;
	struct lookahead ahead;
	struct group result;
	struct buffer line;
	uint64_t records, bytes; /* of the totals that have passed */
};

struct results results(struct groups *from, const struct sort_spec *spec);
void results_free(struct results *r);
