/* pipeline.h - the public programs that make up an attempt. */
#pragma once

#include "plan/sizing.h"
#include "proto/protocol.h"

static inline bool
results_must_last(const struct plan *plan)
{
	return plan->output.path != NULL || plan->output.reuse != NULL;
}

/* The scratch directories, from the one whose turn it is for that task. */
struct strings scratch_for(const struct plan *plan, struct attempt_id id);

struct pipeline {
	struct strings stages[2]; /* the arguments of each */
	size_t count;
	const char *output; /* where the last stage's standard output goes; NULL leaves it */
	size_t wrapped;     /* 0, or how many stages its one command runs */
};

/* With fed_only, the pipeline prints what the mapper or reducer would be fed, and runs neither. */
struct pipeline pipeline_for(const struct plan *plan, const struct assignment *a, bool fed_only);
void pipeline_free(struct pipeline *p);
/* Append it as a shell command. */
void pipeline_print(const struct pipeline *p, struct buffer *to);
void print_arguments(const struct strings *argv, struct buffer *to);
/* Append the shell commands that give stages the --env settings, but not the values. */
void print_settings(const struct plan *plan, struct buffer *to);

/* Start the arguments of one of our programs, or add an option and its value to them. */
void add_program(struct strings *argv, const char *program);
void add_option(struct strings *argv, const char *option, const char *value);
void add_number(struct strings *argv, const char *option, uint64_t n);
void add_size(struct strings *argv, const char *option, uint64_t size);
/* What a stage or a server needs to speak with the job's other machines. */
void add_credentials(struct strings *argv, const struct plan *plan, const char *key,
                     const char *token);

/* Start a stage with its output on a pipe, and with new stats, which the caller destroys. */
pid_t stage_start(const struct strings *argv, uint32_t task_limit, struct task_stats **stats,
                  int *output, struct error *e) MUST_CHECK;
/* Wait for such a one, and fail as it did. */
int stage_await(pid_t pid, const struct task_stats *stats, const char *name, struct error *e)
    MUST_CHECK;
