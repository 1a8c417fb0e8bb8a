/* task_limit.h - how many tasks a master can keep track of within --memory. */
#pragma once

#include "proto/protocol.h"

/* What the master holds for each task, in the task table and the scheduler, with room to spare. */
enum { TASK_MEMORY = 256 };
/* The tasks may take an eighth of --memory. That much is free once mr-split has ended. */
enum { MEMORY_FOR_EACH_TASK = 8 * TASK_MEMORY };

static inline uint64_t
tasks_within(uint64_t memory)
{
	return MIN(memory / MEMORY_FOR_EACH_TASK, MAX_TASKS);
}

static inline uint64_t
mebibytes_for_tasks(uint64_t tasks)
{
	return (tasks * MEMORY_FOR_EACH_TASK + MIB - 1) / MIB;
}
