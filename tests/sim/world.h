/* world.h - the real scheduler, a fake cluster, and what an onlooker knows of both. */
#pragma once

#include "base/memory.h"
#include "sched/sched.h"

enum { TASKS_MOST = 24, MACHINES_MOST = 6, WORKERS_MOST = 64 };

/* What becomes of a task however often it is tried. */
enum nature { SOUND, HAS_BAD_RECORD, NEEDS_ALL_MEMORY, HOPELESS };

struct task {
	enum nature nature;
	double seconds;
	uint32_t host;      /* of its input, or 0 */
	uint32_t failed_on; /* one more than the worker of its last failure */
	uint32_t mishaps;   /* failures that chance has dealt it */
	uint32_t started, failures;
	bool abandoned;
	struct attempt *committed;
};

struct attempt {
	struct attempt *next;
	struct sched_action action;
	double started, ends, reads_at;
	struct sched_event ending;
	bool stalled;
	bool has_copied;                   /* a reducer has all its input, in truth */
	bool running;                      /* in truth */
	bool open, killed, heard_good;     /* as far as the scheduler has been told */
	bool settled;                      /* committed or discarded */
	bool lost;                         /* its output is gone */
	uint64_t version;                  /* of its output */
	struct attempt *input[TASKS_MOST]; /* a reducer's: the maps' commits when it started */
};

struct worker {
	uint32_t slots, most[PHASE_COUNT], host;
	bool blacklisted;
	bool alive;    /* in truth */
	bool believed; /* joined, and not given up */
};

struct message {
	double due;
	struct sched_event event;
};

struct world {
	uint64_t seed, random;
	bool verbose;
	bool lies; /* digests hide that a rerun's output differs: a fault for the audit to find */
	double now;
	struct sched_policy policy;
	struct sched *sched;

	bool reruns_differ;
	uint32_t disasters_left;
	double mishap_chance, delay;

	struct task tasks[PHASE_COUNT][TASKS_MOST];
	uint32_t counts[PHASE_COUNT], maps_added;
	bool input_ended, over;
	struct worker workers[WORKERS_MOST];
	uint32_t worker_count;
	struct attempt *attempts;
	struct message *messages;
	size_t message_count;
};

/* How often each thing has happened, over all seeds: proof that the faults are met. */
enum tally {
	FINISHED,
	FAILED,
	BACKUPS,
	WORKERS_LOST,
	STALE_MESSAGES,
	MAPS_REVOKED,
	REDUCERS_REVOKED,
	ABANDONED,
	EARLY_REDUCERS,
	COPIERS_KILLED,
	BLACKLISTED,
	LOCAL_MAPS,
	TALLY_COUNT
};
extern uint64_t tallies[TALLY_COUNT];

static inline struct task *
task_of(struct world *w, struct attempt_id id)
{
	return &w->tasks[id.phase][id.task];
}

/* cluster.c: run the job that w->seed makes to its end. */
void simulate(struct world *w);

/* audit.c: each ends the program, naming the seed, if an invariant is broken. */
struct attempt *find_attempt(struct world *w, struct attempt_id id);
void audit_event(struct world *w, const struct sched_event *event);
/* For ACTION_START, before the attempt is in the world. */
void audit_action(struct world *w, const struct sched_action *action);
/* When the scheduler has no more to order. */
void audit_rest(struct world *w);
