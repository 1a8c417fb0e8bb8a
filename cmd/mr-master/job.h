/* job.h - one run of a job, from claiming its place to clearing that. */
#pragma once

#include "job/options.h"

/* signals is from catch_signals. A failure that has been reported leaves e without text. */
int run_job(const struct options *o, int signals, struct error *e) MUST_CHECK;
/* The job in the directory of --tenant, on the slots that a standing master lends. */
int run_as_tenant(const struct options *ours, struct error *e) MUST_CHECK;
