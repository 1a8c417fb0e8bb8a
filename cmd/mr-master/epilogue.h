/* epilogue.h - tell of a job that has ended: in its journal, in files, and through --notify. */
#pragma once

#include "place.h"

int write_counters(const struct place *place, struct error *e) MUST_CHECK;
/* These come when the job's fate is sealed, so they only warn. */
void record_end(struct place *place, const char *state, const char *cause);
void print_summary(const struct place *place, double seconds);
void write_report(const struct place *place);
void notify(const struct options *o, const char *job, const char *state, const char *cause);
