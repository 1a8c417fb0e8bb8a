/* parallel.h - share out jobs that do not depend on each other among threads. */
#pragma once

#include <stddef.h>

/* How many files to gather before their system calls are shared out. */
enum { FILE_BATCH = 512 };

typedef void parallel_job(size_t number, void *context);

/* Do each job once. The caller is one of the threads, and may be the only one. */
void run_parallel(size_t jobs, size_t threads, parallel_job *job, void *context);
/* As many threads as there are CPUs, if each then has that many of the jobs. */
size_t threads_for(size_t jobs, size_t least_each);
