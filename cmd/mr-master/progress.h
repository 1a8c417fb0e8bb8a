/* progress.h - the bar that a terminal shows while a job runs. */
#pragma once

#include "sched/sched.h"

struct progress {
	bool wanted, shown;
	double started, phase_started;
	enum phase phase;
	struct buffer status; /* the last that a command reported */
};

struct progress progress_for(const struct options *o);
/* size is that of the input so far. */
void progress_draw(struct progress *p, const struct sched *s, uint64_t size, bool input_ended);
/* Before anything else is printed. */
void progress_erase(struct progress *p);
