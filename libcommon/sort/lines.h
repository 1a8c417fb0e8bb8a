/* lines.h - groups written out as lines: all at once, or a partition or a key at a time. */
#pragma once

#include "base/stream.h"
#include "key/sort_spec.h"
#include "os/task_stats.h"
#include "segment/group.h"

/* A run of groups that are one key to the partitioner. */
struct key_run {
	struct buffer key;
	struct buffer
	    label; /* the partition keys as a line has them, once key_run_label has been called */
};

void key_run_start(struct key_run *run, const struct sort_spec *spec, const struct group *g);
void key_run_label(struct key_run *run, const struct sort_spec *spec, const struct group *g);
bool key_run_holds(const struct key_run *run, const struct sort_spec *spec, const struct group *g);
void key_run_free(struct key_run *run);

enum section_end { AT_THE_END, AT_EACH_PARTITION, AT_EACH_KEY };

/* The stream ends where the section does. */
struct line_feed {
	struct stream stream;
	struct groups *from;
	const struct sort_spec *spec;
	enum section_end section_end;
	size_t chunk_size;
	struct task_stats *stats;
	enum counter counters[2]; /* each is NO_COUNTER, or counts the lines */

	const struct group *group; /* waiting to be written, or NULL */
	uint64_t repeats_left;
	bool ended;
	uint32_t partition; /* of the section */
	struct key_run run; /* of the section, when that is a key */
	struct buffer chunk;
};

struct line_feed line_feed(struct groups *from, const struct sort_spec *spec,
                           enum section_end section_end, struct task_stats *stats,
                           enum counter counter);
/* Begin a section, once the last has been read. Returns 0 if no lines are left. */
int line_feed_begin(struct line_feed *f, struct error *e) MUST_CHECK;
void line_feed_free(struct line_feed *f);
