/* stage.h - what the stage programs make of their options. */
#pragma once

#include "cli/options.h"
#include "input/input.h"
#include "shuffle/fetch.h"

/* A user's command, whose output we read. */
struct command stage_command(const struct options *o, const char *role, const char *text);

/* The sorter's or merger's share of the memory. combiner is filled in if there is one. */
struct sort_settings stage_sort_settings(const struct options *o, uint64_t memory,
                                         struct command *combiner);

/* The records of the pieces in --pieces, or on standard input. */
struct stage_input {
	struct input input;
	struct skipped skipped;
	struct remote_access remote_access;
	int fd;
};

/* What is left of --memory when decoders have had theirs. */
uint64_t stage_memory_after_decoders(const struct options *o);
void stage_input_init(struct stage_input *in, const struct options *o, size_t record_limit);
int stage_input_open_pieces(struct stage_input *in, const struct options *o, struct error *e)
    MUST_CHECK;
void stage_input_free(struct stage_input *in);

/* The segments that the operands or --segments-from name, or else standard input's. */
struct stage_segments {
	struct runs runs;
	struct sort_settings settings;
	struct credentials credentials;
	struct fetch *fetch;
};

/* Add them, fetched if that is asked for. combiner is as above. Free them even on failure. */
int stage_segments_open(struct stage_segments *s, const struct options *o, struct command *combiner,
                        struct error *e) MUST_CHECK;
void stage_segments_free(struct stage_segments *s);

static inline uint32_t
stage_first_partition(const struct options *o)
{
	return o->partition != UNSET ? (uint32_t)o->partition : 0;
}

/* Fail if they have several partitions, and -p has not chosen one. */
int stage_check_partition(const struct runs *runs, const struct options *o, struct error *e)
    MUST_CHECK;
/* Merge them into one segment: all that mr-merge and mr-fetch do. */
int stage_merge(struct options *o, struct error *e) MUST_CHECK;

/* A segment for -o, which appears only when it is whole, or for standard output. */
struct segment_output {
	struct segment_target target;
	char *temporary, *path; /* NULL unless the one is renamed to the other at the end */
};

int segment_output_open(struct segment_output *out, const struct options *o, struct error *e)
    MUST_CHECK;
/* Takes the result of writing, and returns it unless closing fails. */
int segment_output_close(struct segment_output *out, int result, struct error *e) MUST_CHECK;
