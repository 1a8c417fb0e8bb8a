#include "job/workplace.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/claim.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/scratch.h"
#include "base/tree.h"

int
invent_job_id(char id[JOB_ID_SIZE + 1], struct error *e)
{
	uint64_t random;

	if (getrandom(&random, sizeof random, 0) != sizeof random)
		return fail_errno(e, "cannot name the job");
	snprintf(id, JOB_ID_SIZE + 1, "%016" PRIx64, random);
	return 0;
}

bool
workplace_wants(const struct strings *scratch, size_t which)
{
	return directory_room(scratch->items[next_with_room(scratch, which, 0)]) < LEAST_ROOM ||
	       next_with_room(scratch, which, 0) == which;
}

static int
claim_one(const char *stem, enum claim claim, char **directory, struct error *e)
{
	int lock;

	*directory = NULL;
	for (unsigned number = 0;; number++) {
		free(*directory);
		*directory =
		    claim == CLAIM_ANY ? format_string("%s-%u", stem, number) : copy_string(stem);
		if ((lock = claim_directory(*directory, e)) >= 0 || e->fault != FAULT_BUSY ||
		    claim == CLAIM_RESUMED)
			return lock;
		/* Another run's sweep may have found it before its lock was ours. */
		sched_yield();
	}
}

int
workplace_add(struct workplace *w, const char *scratch, const char *job, enum claim claim,
              const char *kept_for, struct error *e)
{
	char *real = realpath(scratch, NULL), *stem, *directory = NULL;
	size_t count = w->directories.count;
	bool is_new = true;
	int lock = -1;

	if (real == NULL)
		return fail_errno(e, "%s: cannot use it for scratch files", SHOW(scratch));
	stem = format_string("%s/" JOB_PREFIX "%s", real, job);
	for (size_t i = 0; i < count; i++)
		is_new &= !starts_with(w->directories.items[i], stem);
	if (is_new)
		lock = claim_one(stem, claim, &directory, e);
	free(stem);
	free(real);
	if (lock < 0) {
		free(directory);
		return is_new ? -1 : 0;
	}
	APPEND(w->locks, count, lock);
	strings_adopt(&w->directories, directory);
	return kept_for != NULL && write_in(directory, KEEP_MARK, bytes_of(kept_for), e) < 0 ? -1
	                                                                                     : 1;
}

void
workplace_close(struct workplace *w, bool keep)
{
	for (size_t i = 0; i < w->directories.count; i++) {
		if (!keep)
			claim_remove(w->directories.items[i], &w->locks[i]);
		close_fd(&w->locks[i]);
	}
	strings_free(&w->directories);
	free(w->locks);
	*w = (struct workplace){0};
}
