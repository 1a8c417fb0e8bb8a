/* job.h - one run of a job, from claiming its place to clearing that. */
#pragma once

#include "cli/options.h"

/* signals is from catch_signals. A failure that has been reported leaves e without text. */
int run_job(const struct options *o, int signals, struct error *e) MUST_CHECK;
/* The job in the directory of --job's master, on the slots that a standing master lends. */
int run_pool_job(const struct options *ours, struct error *e) MUST_CHECK;
