/*
 * direct.h - jobs that need no mr-split and no mr-worker, which take longer to start than a small
 * job takes to run. The journal, the commits and the publishing are those of any job.
 */
#pragma once

#include <pthread.h>

#include "plan/sizing.h"
#include "task/slots.h"
#include "workers.h"

/* direct_split.c */

/* Split in this process, if the job is local and its input a few small files. False if it is not.
 */
bool direct_split(const struct task_table *t, struct split_sizes sizes, struct buffer *pieces);

/* direct_worker.c */

/* The master as its own worker, whose runners are its children. */
struct direct_worker {
	struct plan plan; /* with the job's directories for scratch */
	struct runner_job job;
	struct slots slots;
};

/* Instead of workers_start_own. d must last until the workers are closed. */
void direct_worker_start(struct direct_worker *d, struct workers *all);

/* direct_relay.c */

/* Copies a pipe to standard output, but for as many bytes as earlier pipes have sent. */
struct relay {
	int pipe[2];
	int done; /* readable once the thread has ended */
	bool busy;
	pthread_t thread;

	/* The thread's while it is busy. */
	uint64_t sent;
	bool failed;
	struct error error;
};

/* Open, fork the writer, and start. The descriptors must be -1 at first. */
int relay_open(struct relay *r, struct error *e) MUST_CHECK;
int relay_start(struct relay *r, struct error *e) MUST_CHECK;
/* Waits for the thread, and so for the reader. */
void relay_close(struct relay *r);

/* direct_sort.c */

/* Instead of 0 or -1: nothing has been read that cannot be read again, and nothing written. */
enum { DIRECT_DECLINED = 1 };

/* As master_run, for a job with no command whose input is small or a pipe: one process does it all.
 */
int direct_sort(struct task_table *t, int signals, struct job_ending *ending, struct error *e)
    MUST_CHECK;
