/*
 * deployment.h - the two things that differ between ways to run a job: the machines that it has,
 * and who has started it. main.c and job.c choose them, and the rest of the master only calls them.
 */
#pragma once

#include "plan/reservation.h"
#include "plan/watch.h"

struct job_dirs;
struct output_home;
struct sched_policy;
struct splitter;
struct worker_conn;
struct workers;

/* This one alone (local_slots.c), or a cluster (cluster/). */
struct machines {
	const struct output_home *segments, *parts;
	bool shuffles;    /* reducers copy their input from servers */
	bool defers_logs; /* so many come that the master must not wait to print each */
	/* Add their source of slots. The workers close it, even if this fails. */
	int (*open)(struct workers *workers, struct splitter *splitter, struct error *e);
};

/* The job as the master's own worker is given it. The first two start as the job's. */
struct own_job {
	const struct plan *plan;
	const struct watch *watch;
	struct plan localised_plan; /* room for others */
	struct watch localised_watch;
};

/* Its user (user_job.c), or a pool (pool/). The functions after the first three may be NULL. */
struct job_supervisor {
	/* Make the job's files ready for the master's own worker. */
	int (*localise)(const struct job_dirs *dirs, struct own_job *own, struct error *e);
	/* Set how many slots an attempt takes on a new worker, and how many may run there. */
	void (*fit)(struct worker_conn *w, struct reservation r, struct capacity c);
	/* Fold into a hash what changes with the job's copies of the files that it ships. */
	uint64_t (*hash_shipped)(const struct plan *plan, uint64_t seed);
	/* The same for those that a command names. */
	uint64_t (*hash_named)(const struct plan *plan, const char *command, uint64_t seed);

	/* NULL unless it starts the job again when that is cut short. Its name is the job's id, and
	 * mr-job finds the job there. */
	const char *directory;
	/* As submission_had, if the caller's directory may be on another machine than the master.
	 */
	bool (*caller_had)(const struct plan *plan, const char *path, uint64_t listed);
	/* Has an earlier run of this very job put the output in place? */
	bool (*has_published)(const struct job_dirs *dirs);
	void (*amend_policy)(const struct plan *plan, struct sched_policy *policy);
	/* Add a source that rations the machines' slots. */
	void (*ration)(struct workers *workers);
	int (*before_publishing)(const struct job_dirs *dirs, struct error *e);
	/* Once the journal is complete, and before the directories go. */
	void (*finish)(const struct job_dirs *dirs);
};
