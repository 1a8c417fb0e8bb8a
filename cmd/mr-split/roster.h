/* roster.h - all the input files, in the order in which they are read, in bounded memory. */
#pragma once

#include "input/own.h"
#include "input/piece.h"
#include "job/options.h"
#include "sort/sorter.h"

struct roster {
	uint64_t count, total_size;

	struct order order;
	struct sort_settings settings;
	struct sorter *sorter;
	struct sorter *copy; /* NULL, or of the entries that have been given */
	struct own_files own;
	struct buffer entry;
	uint64_t inputs;
	uint32_t mapper;
	const char *host; /* NULL, or that of every input, which is HOST:PATH */
	char *spared;     /* the real path of --spare, or NULL */
	struct groups *sorted;
	const struct group *group;
	uint64_t repeats_left;
	struct strings paths; /* of the inputs that were given last */
};

/* Find every file. Free the roster even on failure. */
int roster_make(struct roster *r, const struct options *o, struct error *e) MUST_CHECK;
/*
 * Give the next inputs, as far as they are known unopened, and return how many. "-" is standard
 * input. A file's length is 1 if it was listed as a regular file with bytes in it, and otherwise 0.
 */
ssize_t roster_next(struct roster *r, struct piece *wholes, size_t most, struct error *e)
    MUST_CHECK;
/* Before the first input is given: keep them, so that after the last they can all be given again.
 */
void roster_keep(struct roster *r);
int roster_rewind(struct roster *r, struct error *e) MUST_CHECK;
void roster_free(struct roster *r);
