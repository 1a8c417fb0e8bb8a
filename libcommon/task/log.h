/* log.h - an attempt's standard error: reporter lines are acted on, and the rest is kept. */
#pragma once

#include "proto/counters.h"

/* The file is made when it is first needed, and holds the start and the end of a long log. */
struct log {
	char *path;
	const char *reporter; /* what starts a reporter line */
	int fd;
	struct buffer line; /* the start of one that may be a reporter's */
	bool mid_line;      /* of one that is not */
	uint64_t size, dropped;
	struct buffer tail;

	struct counters counters;
	struct buffer status;
	uint64_t received; /* bytes */
};

/* Takes the allocated path. */
struct log log_new(char *path, const char *reporter);
void log_add(struct log *log, struct bytes text);
/* Write out all that is held back. */
void log_flush(struct log *log);
void log_free(struct log *log);
