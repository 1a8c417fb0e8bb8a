#include "seeds.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "os/tree.h"
#include "trace/variables.h"

/* A command can read these without opening them, as after 5<table. */
static uint64_t
add_inherited_files(uint64_t seed)
{
	DIR *descriptors = opendir("/proc/self/fd");

	for (const struct dirent *entry;
	     descriptors != NULL && (entry = next_entry(descriptors)) != NULL;) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);
		struct stat st;

		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 &&
		    (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY && fstat(fd, &st) == 0 &&
		    S_ISREG(st.st_mode) && st.st_size > 0)
			seed = change_stamp(&st, hash_number((uint64_t)fd, seed));
	}
	if (descriptors != NULL)
		closedir(descriptors);
	return seed;
}

static uint64_t
add_command(const struct job_dirs *job, const char *command, uint64_t seed)
{
	if (job->supervisor->hash_named != NULL)
		seed = job->supervisor->hash_named(job->plan, command, seed);
	return variables_named(command, seed);
}

void
choose_seeds(const struct job_dirs *job, uint64_t seeds[PHASE_COUNT])
{
	const struct plan *plan = job->plan;
	char *here = getcwd(NULL, 0);
	uint64_t seed = hash_bytes(bytes_of(MR_VERSION), plan->reducers);

	seed = add_inherited_files(hash_bytes(bytes_of(here != NULL ? here : ""), seed));
	for (size_t i = 0; i < plan->commands.mappers.count; i++)
		seed = add_command(job, plan->commands.mappers.items[i], seed);
	seed = add_command(job, plan->commands.combiner, seed);
	seed = add_command(job, plan->commands.rules.setup, seed);
	for (size_t i = 0; i < plan->commands.passed.count; i++)
		seed = variables_named(plan->commands.passed.items[i], seed);
	seed = job->supervisor->hash_shipped(plan, seed);
	seeds[PHASE_MAP] =
	    plan_fingerprint(plan, plan->reducers == 0 ? CHANGES_OUTPUT : CHANGES_MAP, seed);
	seeds[PHASE_REDUCE] =
	    plan_fingerprint(plan, CHANGES_OUTPUT, add_command(job, plan->commands.reducer, seed));
	free(here);
}
