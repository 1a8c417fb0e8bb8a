/* machine.h - how much of this machine we may use. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct host_name {
	char text[256];
};

struct host_name machine_name(void);
/* The CPUs that affinity and cgroup quotas leave us; at least 1. */
uint32_t machine_cpus(void);
/* Bytes of memory, within cgroup and address-space limits. */
uint64_t machine_memory(void);
/* How many descriptors a process may have open. */
uint64_t machine_descriptors(void);
/* The same once it has raised its limit. */
uint64_t machine_descriptors_most(void);
/* For a process that holds descriptors for every worker, or for every slot. */
void raise_descriptor_limit(void);
/* The limit that it has raised, which users' commands are to get; or 0. */
uint64_t descriptor_limit_before(void);
void limit_descriptors(uint64_t most);
/* How many of the processes and threads that are wanted we may still start. */
uint64_t machine_threads(uint64_t wanted);
/* Seconds on a clock that never goes back. */
double machine_time(void);
/* Since 1970. */
uint64_t calendar_milliseconds(void);
/* Wait on a condition, but not past that time. */
void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double time);
