#include "os/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/machine.h"

struct pile {
	parallel_job *job;
	void *context;
	size_t jobs;
	atomic_size_t taken;
};

static void *
take_jobs(void *pile)
{
	struct pile *p = pile;

	for (size_t number; (number = p->taken++) < p->jobs;)
		p->job(number, p->context);
	return NULL;
}

void
run_parallel(size_t jobs, size_t threads, parallel_job *job, void *context)
{
	struct pile p = {job, context, jobs, 0};
	pthread_t *helpers = allocate(threads, sizeof *helpers);
	size_t started = 0;

	while (started + 1 < MIN(threads, jobs) &&
	       pthread_create(&helpers[started], NULL, take_jobs, &p) == 0)
		started++;
	take_jobs(&p);
	while (started > 0)
		pthread_join(helpers[--started], NULL);
	free(helpers);
}

size_t
threads_for(size_t jobs, size_t least_each)
{
	static _Atomic uint32_t cpus;

	if (jobs < 2 * least_each)
		return 1;
	if (cpus == 0)
		cpus = machine_cpus();
	return MIN(jobs / least_each, cpus);
}
