/*
 * runner.h - run a job's attempts one after another, and watch each one's log, progress and
 * timeout.
 *
 * A runner is two forks of its owner. mr-runner calls the stages and starts the commands, and
 * mr-guard, its parent, ends them all if anything goes wrong. Both serve one attempt after another,
 * and are replaced after any that fails or is killed.
 *
 * The owner adopts orphans, and must start its other children through os/child.h.
 */
#pragma once

#include "proto/worker_protocol.h"
#include "task/attempt.h"

/* How often runner_tick is to be called. */
enum { TICK_MILLISECONDS = 100 };

struct runner;

/* It has no process yet. The job must outlive it. */
struct runner *runner_new(struct runner_job *job);
/* Before each start, if ever: what its input file would hold, or nothing if it has that file. */
void runner_set_pieces(struct runner *r, struct bytes pieces);
/* Start an attempt, once the last is finished. input is -1, or its standard input. */
int runner_start(struct runner *r, const struct assignment *a, int input, struct error *e)
    MUST_CHECK;
/* That of the last attempt to start. */
const struct assignment *runner_assignment(const struct runner *r);
void runner_kill(struct runner *r);
/* End its processes and all that descend from them, at once. The next attempt gets new ones. */
void runner_stop(struct runner *r);
/* The same, for good. Accepts NULL. */
void runner_free(struct runner *r);

/* Watch the attempt until it ends, and return runner_finish. */
struct outcome runner_wait(struct runner *r);

/* The rest does the same in the owner's event loop. */

/* Call runner_read_log when this can be read, until that returns false. */
int runner_log_fd(const struct runner *r);
bool runner_read_log(struct runner *r);
/* Call runner_has_ended when this can be read. Once that is true, the attempt has no process. */
int runner_fd(const struct runner *r);
bool runner_has_ended(struct runner *r);
/* Enforce the timeout. If there is progress, fill p and return true: the caller frees its counters.
 */
bool runner_tick(struct runner *r, struct attempt_progress *p);
/* Once it has ended or been stopped. What the outcome points to lasts until the next attempt. */
struct outcome runner_finish(struct runner *r);
