/* verbs.h - what mr-job can do with a kept job. */
#pragma once

#include "history.h"

struct request {
	const struct options *options;
	const char *directory;
	const char *name; /* of a task or an attempt; NULL for all */
	const struct history *history;
};

typedef int verb(const struct request *r, struct error *e);
verb show_status, show_counters, show_logs, rerun;
