/* verify.h - --verify: does a job's result depend on its cuts, its combiner or the run? */
#pragma once

#include "cli/options.h"

/* Say what was found on standard error. A difference is a failure. signals is catch_signals'. */
int verify_job(const struct options *o, int signals, struct error *e) MUST_CHECK;
