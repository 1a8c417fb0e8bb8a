/* progress.h - how far a job is, and the bar that shows it on a terminal. */
#pragma once

#include "proto/protocol.h"

/* Print the members "map" and "reduce" of an object, after a comma. */
void progress_print_json(const struct job_progress *p, FILE *to);

/* The first job's metrics come with their description. */
void progress_print_metrics(const struct job_progress *p, const char *job, bool is_first, FILE *to);

struct progress {
	bool wanted, shown;
	double started, phase_started;
	enum phase phase;
	struct buffer status; /* the last that a command reported */
};

struct progress progress_for(const struct watch *watch);
void progress_draw(struct progress *p, const struct job_progress *job);
/* Before anything else is printed. */
void progress_erase(struct progress *p);
