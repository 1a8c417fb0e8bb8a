/* pipeline.h - the public programs that make up an attempt. */
#pragma once

#include "proto/protocol.h"

/* The least memory with which an attempt can run, and so what bounds a worker's slots. */
#define SLOT_LEAST_MEMORY (10 * MIB)
#define CLUSTER_SLOT_MEMORY (24 * MIB)

/* As many slots as are wanted, or else as there are CPUs, but no more than the memory can serve. */
uint64_t slots_within(uint64_t wanted, uint64_t memory, bool in_cluster);

static inline uint64_t
splitter_memory(const struct options *o)
{
	return MAX(o->memory / 8, 8 * MIB);
}

static inline bool
results_must_last(const struct options *o)
{
	return o->output != NULL || o->reuse != NULL;
}

struct pipeline {
	struct strings stages[2]; /* the arguments of each */
	size_t count;
	const char *output; /* where the last stage's standard output goes; NULL leaves it */
};

/* With fed_only, the pipeline prints what the mapper or reducer would be fed, and runs neither. */
struct pipeline pipeline_for(const struct options *o, const struct assignment *a, bool fed_only);
/* The memory that an attempt's mr-spill has for sorting. */
uint64_t pipeline_sort_memory(const struct options *o, const struct assignment *a);
void pipeline_free(struct pipeline *p);
/* Append it as a shell command. */
void pipeline_print(const struct pipeline *p, struct buffer *to);
void print_arguments(const struct strings *argv, struct buffer *to);

/* Start the arguments of one of our programs, or add an option and its value to them. */
void add_program(struct strings *argv, const char *program);
void add_option(struct strings *argv, const char *option, const char *value);
void add_number(struct strings *argv, const char *option, uint64_t n);
void add_size(struct strings *argv, const char *option, uint64_t size);
/* What a stage or a server needs to speak with the job's other machines. */
void add_credentials(struct strings *argv, const struct options *o, const char *key,
                     const char *token);

/* Start a stage with a meter of its own, and its output on a pipe. The caller destroys the meter.
 */
pid_t stage_start(const struct strings *argv, struct meter **m, int *output, struct error *e)
    MUST_CHECK;
/* The same, with its meter's task_limit set before it can run. */
pid_t stage_start_limited(const struct strings *argv, uint32_t task_limit, struct meter **m,
                          int *output, struct error *e) MUST_CHECK;
/* Wait for such a one, and fail as it did. */
int stage_await(pid_t pid, const struct meter *m, const char *name, struct error *e) MUST_CHECK;
