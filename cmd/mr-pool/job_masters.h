/* job_masters.h - start each job's own master as its user, and give it slots on the nodes. */
#pragma once

#include "nodes.h"
#include "pool/config.h"
#include "pool/registry.h"

struct job_handlers {
	/* It has made progress, or has ended. */
	void (*changed)(const struct job_entry *j, void *context);
	void (*attempt_killed)(const struct job_entry *j, struct attempt_id id, bool was_running,
	                       void *context);
	void *context;
};

struct job_masters {
	/* The caller sets these. */
	struct event_base *base;
	const struct plan *plan; /* the pool's memory, scratch and racks */
	const struct config *config;
	struct registry *registry;
	struct nodes *nodes;
	const char *tcp; /* NULL, or the address on which the pool listens */
	struct job_handlers handlers;

	TAILQ_HEAD(, job_master) list; /* one for each active job, oldest first */
	struct sharing sharing;
	struct event *review; /* made active when slots may have to move */
	uint64_t last_order;
	double began;
};

/* Take on the registry's active jobs, and become the nodes' handler. */
void job_masters_open(struct job_masters *all);
/* Running jobs are cut off, and the next pool goes on with them. */
void job_masters_close(struct job_masters *all);
/* Soon, start jobs and move slots as the policy says. */
void job_masters_review(struct job_masters *all);
/* The configuration has changed. */
void job_masters_regroup(struct job_masters *all);
/* For any child of ours that has ended. */
void job_masters_reaped(struct job_masters *all, pid_t pid, int status);

/* For a job that the registry has just accepted. */
void job_masters_add(struct job_masters *all, struct job_entry *j);
/* These take an active job. If it ends, the history may have dropped it by the return. */
int job_kill(struct job_entry *j, struct error *e) MUST_CHECK;
/* On success, attempt_killed follows, unless the job ends first. */
int job_kill_attempt(struct job_entry *j, struct attempt_id id, struct error *e) MUST_CHECK;
int job_set_priority(struct job_entry *j, enum priority priority, struct error *e) MUST_CHECK;
/* Takes any job. */
uint32_t job_held_slots(const struct job_entry *j);
