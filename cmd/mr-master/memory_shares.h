/* memory_shares.h - how a job shares out its --memory. */
#pragma once

#include "task/pipeline.h"
#include "task/server.h"

/* What the master and its worker have resident. */
#define SUPERVISORS_MEMORY (4 * MIB)

/* For all attempts together. */
static inline uint64_t
attempts_memory(const struct options *o, bool splitting)
{
	return o->memory - SUPERVISORS_MEMORY -
	       (is_clustered(o) ? cluster_overhead(o->memory) : 0) -
	       (splitting ? splitter_memory(o) : 0);
}

static inline uint64_t
job_slots(const struct options *o)
{
	return slots_within(o->slots, attempts_memory(o, true), is_clustered(o));
}

/* With --slurm or --ssh, -j is for the machines that they name. */
static inline bool
has_own_worker(const struct options *o)
{
	return !launches_workers(o) && !has_no_slots(o);
}
