/* skipped.h - the list of what a stage has left out, as it appears in _SKIPPED. */
#pragma once

#include "os/task_stats.h"

struct skipped {
	const char *path; /* where to append the list; NULL for standard error */
	uint64_t records_allowed, files_allowed;
	struct task_stats *stats;
};

/* Each lists one thing, and counts it. The caller has checked that it is allowed. */
int skip_record(struct skipped *s, const char *file, uint64_t offset, struct bytes content,
                struct error *e) MUST_CHECK;
int skip_key(struct skipped *s, struct bytes key, uint64_t lines, struct error *e) MUST_CHECK;
int skip_file(struct skipped *s, const char *file, const char *cause, struct error *e) MUST_CHECK;
