/* machine.h - how much of this machine we may use. */
#pragma once

#include <stdint.h>

/* The CPUs that affinity and cgroup quotas leave us; at least 1. */
uint32_t machine_cpus(void);
/* Bytes of memory, within cgroup and address-space limits. */
uint64_t machine_memory(void);
/* How many descriptors a process may have open. */
uint64_t machine_descriptors(void);
/* Seconds on a clock that never goes back. */
double machine_time(void);
