/* pool_job.h - a job that a pool has started, and that lives in a directory of the pool's state. */
#pragma once

#include "plan/watch.h"

/* Add the submitted options to ours, and run the job on the slots that the pool gives. */
int run_pool_job(struct plan *plan, struct watch *watch, struct error *e) MUST_CHECK;
