#include "task/runner.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "ship/shipping.h"
#include "task/attempt_dirs.h"
#include "task/guard.h"
#include "task/log.h"

/* A guard that has been told to end has this long. */
enum { GRACE_TICKS = 50, TICKS_PER_COUNTERS = 10 };
enum { LOOKS_PER_TIMEOUT = 20 };

/* What is known of the attempt that runs, or that ran last. */
struct watched {
	int log_pipe;
	struct log log;
	double started;
	uint64_t cpu_before;
	bool has_failed;

	uint64_t activity; /* a number that changes when it makes progress */
	uint64_t stamp;    /* of its results, when they were last looked at */
	uint64_t idle_ticks, ticks_since_signal, ticks_since_counters;
	bool was_signalled, was_killed, counters_due;
};

struct runner {
	struct runner_job *job;
	struct attempt *attempt; /* NULL until it has had processes */
	pid_t guard;             /* not above 0 while it has none */
	int socket;
	struct bytes pieces; /* of the attempt that is about to start */
	struct watched now;
};

struct runner *
runner_new(struct runner_job *job)
{
	struct runner *r = allocate(1, sizeof *r);

	*r = (struct runner){job, .socket = -1, .now = {-1, log_new(NULL, NULL)}};
	return r;
}

static void
unmap_attempt(struct runner *r)
{
	if (r->attempt != NULL) {
		task_stats_destroy(r->attempt->stats);
		munmap(r->attempt, sizeof *r->attempt);
	}
}

static int
start_processes(struct runner *r, struct error *e)
{
	struct attempt *a =
	    mmap(NULL, sizeof *a, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	unmap_attempt(r);
	r->attempt = require_memory(a == MAP_FAILED ? NULL : a);
	a->job = r->job;
	if ((a->stats = task_stats_create(&a->stats_fd, e)) == NULL)
		return -1;
	r->guard = guard_start(a, &r->socket, e);
	close(a->stats_fd);
	if (r->guard < 0)
		close_fd(&r->socket);
	return r->guard > 0 ? 0 : -1;
}

/* Copy the assignment, and what it points to, to where the runner's processes see it. */
static int
share_assignment(struct runner *r, const struct assignment *given, struct error *e)
{
	const struct runner_job *job = r->job;
	const bool needs_directory =
	    job_runs_commands(job, given->id.phase) &&
	    (ships_files(job->plan) || job->is_remote || job->plan->pool.directory != NULL);
	char *directory = needs_directory ? format_string("%s.directory", given->work) : NULL;
	struct attempt *a = r->attempt;
	struct assignment *own = &a->assignment;
	const char **const strings[] = {&own->input, &own->output,    &own->results,
	                                &own->work,  &own->directory, &a->why_untraced};
	char *end = a->strings;
	int result = 0;

	*own = *given;
	own->host = "";
	own->directory = directory;
	own->key = job->key;
	own->token = job->id;
	own->hides_settings = true;
	own->counts_keys = watch_counts_keys(job->watch, job->plan);
	a->why_untraced = job->why_untraced;
	static_assert(LENGTH(strings) * PATH_MAX <= sizeof a->strings, "room for all");
	for (size_t i = 0; result == 0 && i < LENGTH(strings); i++) {
		const char *text = *strings[i];

		if (text != NULL && strlen(text) >= PATH_MAX) {
			result =
			    fail(e, FAULT_SYSTEM, "%s: %s", SHOW(text), strerror(ENAMETOOLONG));
		} else if (text != NULL) {
			*strings[i] = end;
			end = stpcpy(end, text) + 1;
		}
	}
	free(directory);
	return result;
}

/* To make a file costs as much as a small task's work, but other programs need one. */
static int
share_pieces(struct runner *r, struct error *e)
{
	const struct watch *watch = r->job->watch;
	struct attempt *a = r->attempt;

	a->pieces_size = 0;
	if (r->pieces.size == 0)
		return 0;
	if (r->pieces.size > sizeof a->pieces || watch->wrap != NULL || watch->debug_script != NULL)
		return write_file(a->assignment.input, r->pieces, e);
	memcpy(a->pieces, r->pieces.data, a->pieces_size = r->pieces.size);
	return 0;
}

/* The log's pipe is new each time: a command may have changed its mode, or given it away. */
static int
send_attempt(struct runner *r, const struct assignment *given, int input, struct error *e)
{
	const char *reporter = r->job->plan->commands.reporter_prefix;
	struct attempt *a = r->attempt;
	int ends[2], result;

	if (share_assignment(r, given, e) < 0 || share_pieces(r, e) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(e, "cannot make a pipe");
	log_free(&r->now.log);
	r->now = (struct watched){ends[0],
	                          log_new(format_string("%s" LOG_ENDING, given->work),
	                                  reporter != NULL ? reporter : "reporter:"),
	                          machine_time(), a->cpu_microseconds};
	if (a->state == ATTEMPT_DONE)
		memset(a->stats, 0, sizeof *a->stats);
	a->stats->total = given->size;
	a->started = time(NULL);
	a->state = ATTEMPT_WAITING;
	result = guard_send(r->socket, r->job->is_rerun ? STDERR_FILENO : ends[1], input, e);
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	if (result < 0)
		close_fd(&r->now.log_pipe);
	return result;
}

void
runner_set_pieces(struct runner *r, struct bytes pieces)
{
	r->pieces = pieces;
}

int
runner_start(struct runner *r, const struct assignment *a, int input, struct error *e)
{
	assert(r->now.log_pipe < 0);
	/* Its processes may have been killed while they were idle. */
	if (r->guard > 0 && send_attempt(r, a, input, e) == 0)
		return 0;
	runner_stop(r);
	return start_processes(r, e) < 0 ? -1 : send_attempt(r, a, input, e);
}

static void
await_guard(struct runner *r)
{
	const int status = child_wait(r->guard);

	r->guard = 0;
	close_fd(&r->socket);
	r->now.has_failed = status == W_EXITCODE(GUARD_FAILED, 0);
	/* One that was killed has left its processes and directories to us. */
	if (!WIFEXITED(status)) {
		end_orphans();
		attempt_dirs_remove(r->attempt, false);
	}
}

void
runner_stop(struct runner *r)
{
	if (r->guard > 0) {
		kill(r->guard, SIGKILL);
		await_guard(r);
	}
}

void
runner_free(struct runner *r)
{
	if (r == NULL)
		return;
	runner_stop(r);
	unmap_attempt(r);
	close_fd(&r->now.log_pipe);
	log_free(&r->now.log);
	free(r);
}

static void
signal_guard(struct runner *r, int signal_number)
{
	assert(r->guard > 0);
	kill(r->guard, signal_number);
	kill(r->guard, SIGCONT);
	r->now.was_signalled = true;
	r->now.ticks_since_signal = 0;
}

void
runner_kill(struct runner *r)
{
	r->now.was_killed = true;
	signal_guard(r, SIGTERM);
}

const struct assignment *
runner_assignment(const struct runner *r)
{
	return &r->attempt->assignment;
}

int
runner_log_fd(const struct runner *r)
{
	return r->now.log_pipe;
}

static ssize_t
read_log(struct watched *w)
{
	char text[16 * KIB];
	const ssize_t got = read(w->log_pipe, text, sizeof text);

	if (got > 0)
		log_add(&w->log, (struct bytes){text, (size_t)got});
	return got;
}

bool
runner_read_log(struct runner *r)
{
	return read_log(&r->now) != 0;
}

static void
finish_log(struct watched *w)
{
	while (read_log(w) > 0)
		continue;
	log_flush(&w->log);
}

int
runner_fd(const struct runner *r)
{
	return r->socket;
}

/* A guard that has been signalled is about to end, even if its attempt was done first. */
bool
runner_has_ended(struct runner *r)
{
	char done;

	if (read(r->socket, &done, 1) == 1)
		return !r->now.was_signalled;
	await_guard(r);
	return true;
}

/* What has been fed to the user's command, but still waits in its pipe. */
static uint64_t
unread_input(const struct task_stats *stats)
{
	char path[64];
	int fd, size = 0;

	snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)stats->feeder, stats->feed_fd);
	fd = stats->feeder > 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd >= 0)
		ioctl(fd, FIONREAD, &size);
	close_fd(&fd);
	return (uint64_t)size;
}

/* Time that the user's command spends waiting on our own work is not held against it. */
static bool
waits_on_us(const struct runner *r)
{
	const struct task_stats *stats = r->attempt->stats;
	bool busy = stats->step == STEP_COPY || stats->step == STEP_DELIVER ||
	            process_is_busy(r->guard) || process_is_busy(r->attempt->runner);

	for (size_t i = 0; !busy && i < MIN(stats->stage_count, STATS_STAGES); i++)
		busy = process_is_busy(stats->stages[i]);
	return busy;
}

static uint32_t
millionths(enum step step, double fraction)
{
	if (step == STEP_ONLY || step == STEP_DELIVER)
		return step == STEP_ONLY ? (uint32_t)(fraction * PROGRESS_WHOLE) : PROGRESS_WHOLE;
	return (uint32_t)(step - STEP_COPY) * PROGRESS_COPIED +
	       (uint32_t)(fraction * (PROGRESS_COPIED - 1));
}

static struct attempt_progress
measure_progress(struct runner *r, uint64_t unread)
{
	const struct attempt_id id = r->attempt->assignment.id;
	const struct task_stats *stats = r->attempt->stats;
	const enum step step = stats->step;
	const uint64_t
	    fed = stats->counters[id.phase == PHASE_MAP ? MAP_INPUT_BYTES : REDUCE_INPUT_BYTES],
	    total = stats->total;
	double fraction = total > 0 ? MIN((double)stats->done / (double)total, 1) : 0;
	struct watched *w = &r->now;

	if (fed > 0)
		fraction *= 1 - (double)MIN(unread, fed) / (double)fed;

	struct attempt_progress p = {id, millionths(step, fraction), step == STEP_COPY ? 0 : total,
	                             buffer_bytes(&w->log.status),
	                             w->counters_due &&
	                                 w->ticks_since_counters >= TICKS_PER_COUNTERS};

	if (p.has_counters) {
		counters_add_all(&p.counters, &w->log.counters);
		counters_add_stats(&p.counters, stats);
		w->counters_due = false;
		w->ticks_since_counters = 0;
	}
	return p;
}

/*
 * Count a tick in which nothing has been seen to move. Ticks are counted, not seconds, so that a
 * job that is suspended does not time out. Side files may be many, and are looked at only now and
 * then.
 */
static bool
times_out(struct runner *r, double timeout)
{
	const double most = timeout * 1000 / TICK_MILLISECONDS;
	struct watched *w = &r->now;
	const uint64_t before = w->stamp;

	if ((double)++w->idle_ticks >= most ||
	    w->idle_ticks % (1 + (uint64_t)most / LOOKS_PER_TIMEOUT) == 0)
		w->stamp = attempt_dirs_stamp(r->attempt);
	if (w->stamp != before)
		w->idle_ticks = 0;
	return (double)w->idle_ticks >= most;
}

bool
runner_tick(struct runner *r, struct attempt_progress *p)
{
	const struct task_stats *stats = r->attempt->stats;
	const double timeout = r->job->plan->faults.timeout;
	struct watched *w = &r->now;
	const uint64_t unread = unread_input(stats),
	               activity = stats->pulse + w->log.received + stats->step + (unread << 32);

	w->ticks_since_counters++;
	if (atomic_exchange(&r->attempt->wants_log, false)) {
		finish_log(w);
		signal_guard(r, LOG_SIGNAL);
		w->idle_ticks = 0;
	}
	if (w->was_killed && ++w->ticks_since_signal > GRACE_TICKS) {
		kill(r->guard, SIGKILL);
		return false;
	}
	if (activity != w->activity) {
		w->activity = activity;
		w->idle_ticks = 0;
		w->counters_due = true;
	} else if (timeout > 0 && !waits_on_us(r) && times_out(r, timeout)) {
		w->idle_ticks = 0;
		signal_guard(r, TIMEOUT_SIGNAL);
		return false;
	} else if (!w->counters_due || w->ticks_since_counters < TICKS_PER_COUNTERS) {
		return false;
	}
	*p = measure_progress(r, unread);
	return true;
}

struct outcome
runner_finish(struct runner *r)
{
	const struct attempt *a = r->attempt;
	const struct error *failure = &a->stats->failure;
	struct watched *w = &r->now;
	struct outcome outcome = {
	    a->assignment.id,
	    a->state == ATTEMPT_DONE ? ENDED_DONE
	    : w->has_failed          ? ENDED_FAILED
	                             : ENDED_KILLED,
	    .cause = "", .milliseconds = (uint64_t)((machine_time() - w->started) * 1000),
	    /* So that the roundings of many short attempts cancel. */
	    .cpu_milliseconds = a->cpu_microseconds / 1000 - w->cpu_before / 1000,
	    .peak_bytes = a->peak_bytes, .digest = a->stats->digest};

	finish_log(w);
	close_fd(&w->log_pipe);
	if (a->needs_no_tracer && r->job->why_untraced == NULL)
		r->job->why_untraced = copy_string(failure->text);
	if (outcome.kind == ENDED_FAILED) {
		outcome.fault = failure->fault;
		outcome.cause = failure->text;
		outcome.segment = failure->segment;
		outcome.is_disk_full = failure->fault == FAULT_SYSTEM && failure->number == ENOSPC;
	}
	counters_add_stats(&w->log.counters, a->stats);
	outcome.counters = w->log.counters;
	outcome.status = buffer_string(&w->log.status);
	return outcome;
}

struct outcome
runner_wait(struct runner *r)
{
	struct pollfd ready[] = {{r->socket, POLLIN}, {r->now.log_pipe, POLLIN}};
	double ticked = machine_time();

	do {
		struct attempt_progress progress;

		poll(ready, LENGTH(ready), TICK_MILLISECONDS);
		if (ready[1].revents != 0 && !runner_read_log(r))
			ready[1].fd = -1;
		if (!r->job->is_rerun && machine_time() - ticked >= TICK_MILLISECONDS / 1e3) {
			ticked = machine_time();
			if (runner_tick(r, &progress))
				counters_free(&progress.counters);
		}
	} while (ready[0].revents == 0 || !runner_has_ended(r));
	return runner_finish(r);
}
