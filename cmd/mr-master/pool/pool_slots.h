/* pool_slots.h - the slots that a pool gives a job, which gives them back when it can. */
#pragma once

#include "mr-master/cluster/cluster.h"

/* The descriptor on which the job's master finds the pool. */
enum { POOL_FD = 3 };

/* It becomes a source of the workers. cluster is NULL if the pool has no other machines. */
void pool_slots_open(struct workers *workers, struct cluster *cluster);
/* Tell the pool that no more slots are needed, whether or not any were. */
void pool_slots_end(void);
