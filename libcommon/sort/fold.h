/* fold.h - finish aggregates over merged groups. */
#pragma once

#include "segment/group.h"
#include "sort/totals.h"

/* Holds a copy of one group while it looks at the next. */
struct lookahead {
	struct groups *from;
	const struct group *next; /* NULL at the end */
	bool started;
	struct group held;
	struct buffer key, body;
};

/* Partial totals, with those of each key folded into one. */
struct folded {
	struct groups groups;
	const struct order *order;
	struct lookahead ahead;
	struct buffer heap, scratch;
};

struct folded folded(struct groups *from, const struct order *o);
void folded_free(struct folded *f);

/* Folded totals as the lines that are printed. They count as the reducer's input. */
struct results {
	struct groups groups;
	const struct order *order;
	struct lookahead ahead;
	struct group result;
	struct buffer line;
	uint64_t records, bytes;
};

struct results results(struct groups *from, const struct order *o);
void results_free(struct results *r);
