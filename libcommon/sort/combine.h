/*
 * combine.h - run the user's combiner over sorted lines.
 *
 * What it prints is sorted again, so a combiner may keep a hash table and print at the end.
 */
#pragma once

#include "os/command.h"
#include "sort/insert.h"

struct combiner {
	const struct command *command;
	size_t record_limit;
	struct sort_buffer output;
};

/*
 * Sort a filled buffer, combine it unless c is NULL, and give its groups in order of partition.
 * They last until either buffer is used again.
 */
int sort_and_combine(struct sort_buffer *input, struct combiner *c, struct groups **sorted,
                     struct error *e) MUST_CHECK;

/* Groups that have been through the combiner, a bufferful at a time. */
struct recombined {
	struct groups groups;
	struct groups *from, *ready;
	struct combiner *combiner;
	struct inserter inserter;
	const struct group *waiting;
	struct bytes rest;     /* of its body */
	uint64_t repeats_left; /* of that */
	bool ended;
};

struct recombined recombined(struct groups *from, struct combiner *c, struct sort_buffer *room);
void recombined_free(struct recombined *r);
