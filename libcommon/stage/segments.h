/* segments.h - the segments that a stage merges: named, listed or fetched. */
#pragma once

#include "shuffle/fetch.h"
#include "stage/common.h"

struct stage_segments {
	struct runs runs;
	struct sort_settings settings;
	struct credentials credentials;
	struct fetch *fetch;
};

/* combiner is as for stage_sort_settings. Free them even on failure. */
int stage_segments_open(struct stage_segments *in, const struct stage *s, struct command *combiner,
                        struct error *e) MUST_CHECK;
/* Make them ready for the last merge. */
int stage_segments_settle(struct stage_segments *in, const struct stage *s, struct error *e)
    MUST_CHECK;
void stage_segments_free(struct stage_segments *in);
/* Fail if they have several partitions, and none has been chosen. */
int stage_check_partition(const struct runs *runs, const struct stage *s, struct error *e)
    MUST_CHECK;

static inline uint32_t
stage_first_partition(const struct stage *s)
{
	return s->partition != ALL_PARTITIONS ? s->partition : 0;
}
