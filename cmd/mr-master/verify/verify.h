/* verify.h - --verify: does a job's result depend on its cuts, its combiner or the run? */
#pragma once

#include "plan/watch.h"

/* Say what was found on standard error. A difference is a failure. signals is catch_signals'. */
int verify_job(const struct plan *plan, const struct watch *watch, int signals, struct error *e)
    MUST_CHECK;
