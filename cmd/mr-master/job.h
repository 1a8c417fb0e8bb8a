/* job.h - one run of a job, from claiming its place to clearing that. */
#pragma once

#include "plan/watch.h"

/* signals is from catch_signals. A failure that has been reported leaves e without text. */
int run_job(const struct plan *plan, const struct watch *watch, int signals, struct error *e)
    MUST_CHECK;
/* The job in the directory of --job's master, on the slots that a standing master lends. */
int run_pool_job(struct plan *plan, struct watch *watch, struct error *e) MUST_CHECK;
