/* history.h - all that a kept job's journal says. */
#pragma once

#include "job/summary.h"

struct past_attempt {
	struct attempt_id id;
	char *run, *ended; /* those lines after their first words; either may be NULL */
	size_t begun;      /* which run of the job it belongs to */
};

/* One run of mr-master. A resumed job has several. */
struct past_run {
	char *directory;
	struct strings options; /* names and values in turn */
};

struct history {
	char *job, *state, *cause;
	struct past_run *runs;
	size_t run_count;
	struct past_attempt *attempts; /* by task, and then by number */
	size_t count;
	struct summary summary;
};

/* Free it even on failure. */
int history_load(struct history *h, const char *directory, struct error *e) MUST_CHECK;
void history_free(struct history *h);
/* Is the attempt the one that name gives, or one of the task that it gives? NULL gives all. */
bool attempt_matches(const struct past_attempt *a, const char *name);
/* The result's strings lie in scratch. */
struct assignment past_assignment(const struct past_attempt *a, struct buffer *scratch);
struct outcome past_outcome(const struct past_attempt *a, struct buffer *scratch);
/* The options with which it ran. Free them even on failure. */
int past_options(const struct history *h, const struct past_attempt *a, struct options *o,
                 struct error *e) MUST_CHECK;
