/* recovery.h - take over the tasks that an earlier run has done, and say why the rest run again. */
#pragma once

#include "task_table.h"

/* What is known of the run that left a journal or a --reuse directory. */
struct earlier_run {
	enum { EARLIER_NONE, EARLIER_RELEASE, EARLIER_KNOWN } kind;
	uint64_t seed;
};

enum { REASONS_MOST = 4, VERDICTS_MOST = 64 };

struct recovery {
	struct task_table *table;
	struct earlier_run earlier[PHASE_COUNT];
	uint32_t taken[PHASE_COUNT];
	struct rerun_reason {
		char *text;
		uint32_t tasks;
	} reasons[REASONS_MOST];
	/* Most tasks have the same dependencies, which are checked once. */
	struct dependency_verdict {
		uint64_t dependencies; /* their hash */
		char *objection;       /* "" if they stand */
	} verdicts[VERDICTS_MOST];
};

/* Replay the journal into the table, and choose this run's seeds. Free it even on failure. */
int recovery_open(struct recovery *r, struct task_table *t, struct error *e) MUST_CHECK;

enum { ADOPT_NOTHING, ADOPT_DONE, ADOPT_AFTER_CHECK };

/*
 * Before every attempt: commit its task if the output was made before, and would be made the same
 * again. If the attempt is for another machine, that may first have to check the dependencies that
 * are left in to_check: give its answer to recovery_note_verdict, and call again.
 */
int recovery_adopt(struct recovery *r, struct attempt_id id, bool runs_here,
                   struct buffer *to_check, struct error *e) MUST_CHECK;
void recovery_note_verdict(struct recovery *r, uint64_t dependencies, const char *objection);
/* Prints nothing if there was nothing to take over. */
void recovery_print(const struct recovery *r);
void recovery_free(struct recovery *r);
