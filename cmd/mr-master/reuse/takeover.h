/* takeover.h - how much a run takes over from earlier ones, and why it does the rest again. */
#pragma once

#include "proto/protocol.h"

/* What is known of the run that left a journal or a --reuse directory. */
struct earlier_run {
	enum { EARLIER_NONE, EARLIER_UNTRACED, EARLIER_KNOWN } kind;
	uint64_t seed;
};

enum { REASONS_MOST = 4, VERDICTS_MOST = 64 };

struct takeover {
	struct earlier_run earlier[PHASE_COUNT];
	uint32_t taken[PHASE_COUNT];
	struct reason {
		char *text;
		uint32_t tasks;
	} reasons[REASONS_MOST];
	/* Most tasks have the same dependencies, which are checked once. */
	struct verdict {
		uint64_t dependencies; /* their hash */
		char *objection;       /* "" if they stand */
	} verdicts[VERDICTS_MOST];
};

/* NULL unless there has been a verdict on dependencies with that hash. */
const char *takeover_verdict(const struct takeover *t, uint64_t dependencies);
void takeover_judge(struct takeover *t, uint64_t dependencies, const char *objection);
/* Count a task that has to run again. */
void takeover_refuse(struct takeover *t, const char *reason);
/* Print nothing if there was nothing to take over. */
void takeover_print(const struct takeover *t, const uint32_t tasks[PHASE_COUNT]);
void takeover_free(struct takeover *t);
