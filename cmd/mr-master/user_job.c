#include "user_job.h"

#include "plan/sizing.h"
#include "ship/named_files.h"
#include "ship/placeholders.h"
#include "workers.h"

static int
ship_files(const struct job_dirs *dirs, struct own_job *own, struct error *e)
{
	const struct plan *plan = own->plan;
	struct strings names;
	int result;

	if (!runs_in_private_directory(plan))
		return 0;
	names = list_caller_names(plan);
	result = save_caller_names(plan, &names, job_directory(dirs), e);
	strings_free(&names);
	if (result < 0 ||
	    ship(plan, own->watch, job_directory(dirs), attempts_memory(plan, false), e) < 0)
		return -1;
	return has_own_worker(plan)
	           ? check_shipped_programs(plan, own->watch, job_directory(dirs), e)
	           : 0;
}

static void
fit(struct worker_conn *w, struct reservation r, struct capacity capacity)
{
	const uint32_t at_once = commands_at_once(r, capacity);
	struct error e;

	if (at_once == 0) {
		fail_too_small(r, capacity, worker_name(w), &e);
		w->usable_slots = 0;
		CALL_SOURCES(w->workers->sources, refuse, &e);
	}
	for (enum phase phase = 0; at_once > 0 && phase < PHASE_COUNT; phase++)
		if (has_command(w->workers->loop->plan, phase)) {
			w->width[phase] = w->slots / at_once;
			w->most[phase] =
			    w->most[phase] > 0 ? MIN(w->most[phase], at_once) : at_once;
		}
}

/* On a cluster, or beside shipped files, commands find the job's copies of the files they name. */
static uint64_t
hash_named(const struct plan *plan, const char *command, uint64_t seed)
{
	return is_clustered(plan) || ships_files(plan) ? named_files_fingerprint(command, seed)
	                                               : seed;
}

const struct job_supervisor user_supervisor = {ship_files, fit, shipped_fingerprint, hash_named};
