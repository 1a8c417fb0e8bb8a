/* split.h - cut a plan's inputs into pieces, and gather those into tasks. See mr-split(1). */
#pragma once

#include "os/sink.h"
#include "plan/sizing.h"
#include "plan/watch.h"

/* What one run has besides its plan, which may be a whole job's. */
struct split {
	const struct plan *plan;
	const struct watch *watch; /* the files that it names are no input */
	struct sink *out;          /* takes the pieces' lines, whole, as soon as a task ends */
	int in;                    /* what "-" stands for; -1 if standard input is closed */
	uint64_t memory;
	const struct strings *scratch;
	struct task_stats *stats; /* NULL, or those whose task_limit holds back spooling */

	struct split_sizes sizes;        /* the size is that of -s */
	uint64_t first_input, input_end; /* which of the plan's inputs */
	uint64_t first_task, most_tasks; /* the number of the first; 0, or how many may be made */
	const struct strings *spool;     /* NULL, or directories for what can be read only once */
	const char *spare;               /* NULL, or a directory that no input may be in */
	const char *host;                /* NULL, or that of every input, which is HOST:PATH */
	/* Unless this is 0: fail at once, with no pipe opened, for any input but a few regular
	 * files of so many bytes in all. */
	uint64_t small_size;
};

/* For all the inputs, with the plan's -s, memory and scratch, and no standard input. */
struct split split_new(const struct plan *plan, const struct watch *watch, struct sink *out);
int split_run(const struct split *s, struct error *e) MUST_CHECK;
/*
 * One hash for all the inputs, from their names and stamps, without opening any. Fails, having read
 * nothing, if an input is a pipe, which cannot be known to be the same.
 */
int split_fingerprint(const struct split *s, uint64_t *hash, struct error *e) MUST_CHECK;

static inline int
fail_not_small(struct error *e)
{
	return fail(e, FAULT_DATA, "the input is not a few small files");
}

static inline bool
split_can_spool(const struct split *s)
{
	return s->spool != NULL && s->spool->count > 0;
}
