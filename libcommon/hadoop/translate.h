/* translate.h - a Hadoop job as mr-master's arguments. */
#pragma once

#include "hadoop/arguments.h"

struct translation {
	struct strings argv;
	struct buffer pieces;     /* for its standard input */
	const char *job, *output; /* in the properties */
	bool in_store;            /* the output is */
	bool reduces;             /* the job has a reduce phase */
};

/* A FAULT_USAGE is the command line's; any other means that the job cannot start. Free it even on
 * failure. */
int translate(struct translation *t, struct arguments *a, struct error *e) MUST_CHECK;
void translation_free(struct translation *t);
