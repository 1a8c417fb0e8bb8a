/* local_worker.c - work for a master on this machine, at the paths that it gives. */
#include <stdlib.h>

#include "base/memory.h"
#include "job.h"

/* The options come first. */
static int
obey(struct role *self, const struct to_worker *m, struct error *e)
{
	struct worker_job *j = (struct worker_job *)self;

	if (!j->is_ready && m->kind != TO_WORKER_OPTION) {
		if (plan_compile(&j->plan, MASTER, e) < 0)
			return -1;
		worker_job_set_ready(j, is_clustered(&j->plan));
	}
	return worker_job_obey(j, m, e);
}

static void
close_worker(struct role *self)
{
	worker_job_close((struct worker_job *)self);
	free(self);
}

struct role *
local_worker_new(struct master_conn *master, const char *job)
{
	struct worker_job *j = allocate(1, sizeof *j);

	worker_job_init(j, (struct role){obey, NULL, worker_job_tick, close_worker}, master, job);
	return &j->role;
}
