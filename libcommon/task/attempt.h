/* attempt.h - run one attempt, as the guard of all its processes. */
#pragma once

#include "plan/watch.h"
#include "task/pipeline.h"

/* Asks a guard to end its attempt as a failure. Any other signal that it catches just ends it. */
#define TIMEOUT_SIGNAL SIGALRM
/* Tells a guard that has set wants_log in its stats that the log is complete. */
#define LOG_SIGNAL SIGUSR1

struct attempt {
	const struct plan *plan;
	const struct watch *watch;
	const char *job;
	struct assignment assignment;
	struct task_stats *stats;
	int stats_fd;
	int signals; /* from catch_signals */
	bool fed_only;
	bool is_traced;           /* its dependencies are among its results */
	const char *why_untraced; /* NULL, or why they are only to say that they are not known */
	bool is_apart; /* from the caller's directory, so that its commands need one of their own */
	/* NULL, or what takes its results elsewhere, if it has any. It runs in a process of its
	 * own. */
	int (*deliver)(const struct attempt *a, struct error *e);
	void *context;
};

/* Add the variables that the attempt's commands get. */
void attempt_settings(const struct attempt *a, struct strings *settings);

/*
 * Returns once no descendant of this process is left. Standard error is the attempt's log. After
 * a failure the stats have its cause.
 */
enum ending_kind attempt_run(const struct attempt *a);
