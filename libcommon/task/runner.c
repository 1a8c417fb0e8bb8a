#include "task/runner.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "ship/shipping.h"
#include "task/attempt_dirs.h"
#include "task/guard.h"
#include "task/log_reader.h"

/* A guard that has been told to end has this long. */
enum { GRACE_TICKS = 50 };
enum { LOOKS_PER_COUNTERS = 10, LOOKS_PER_TIMEOUT = 20 };
/* A runner that has no work gives its memory back after this long. */
enum { IDLE_TICKS = 20 };
#define QUIET_SECONDS 0.5

/* What is known of the attempt that runs, or that ran last. */
struct watched {
	struct log_reader reader;
	double started;
	uint64_t cpu_before;
	bool has_failed;

	uint64_t activity; /* a number that changes when it makes progress */
	uint64_t stamp;    /* of its results, when they were last looked at */
	uint64_t idle_ticks, ticks_since_signal, looks_since_counters;
	bool was_signalled, was_killed, counters_due;
};

struct runner {
	struct runner *next;
	struct slots *all;
	struct attempt *attempt; /* NULL until it has had processes */
	pid_t guard;             /* not above 0 while it has none */
	int socket;
	struct watched now;
	struct event *ended, *logged; /* NULL while it is idle */
	void *attached;
};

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
	a->job = r->all->job;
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
	const struct runner_job *job = r->all->job;
	const bool needs_directory =
	    job_runs_commands(job, given->id.phase) && runs_in_private_directory(job->plan);
	const struct path directory =
	    job->is_rerun ? format_path("%s.directory", given->work)
	                  : format_path("%s/%s.directory", job->plan->resources.scratch.items[0],
	                                basename(given->work));
	struct attempt *a = r->attempt;
	struct assignment *own = &a->assignment;
	const char **const strings[] = {&own->input, &own->output,    &own->results,
	                                &own->work,  &own->directory, &a->why_untraced};
	char *end = a->strings;

	*own = *given;
	own->host = "";
	own->directory = needs_directory ? directory.text : NULL;
	own->key = job->key;
	own->token = job->id;
	own->counts_keys = watch_counts_keys(job->watch, job->plan);
	a->why_untraced = job->why_untraced;
	static_assert(LENGTH(strings) * PATH_MAX <= sizeof a->strings, "room for all");
	for (size_t i = 0; i < LENGTH(strings); i++) {
		const char *text = *strings[i];

		if (text != NULL && strlen(text) >= PATH_MAX)
			return fail(e, FAULT_SYSTEM, "%s: %s", SHOW(text), strerror(ENAMETOOLONG));
		if (text != NULL) {
			*strings[i] = end;
			end = stpcpy(end, text) + 1;
		}
	}
	return 0;
}

/* To make a file costs as much as a small task's work, but other programs need one. */
static int
share_pieces(struct runner *r, struct bytes pieces, struct error *e)
{
	const struct watch *watch = r->all->job->watch;
	struct attempt *a = r->attempt;

	a->pieces_size = 0;
	if (pieces.size == 0)
		return 0;
	if (pieces.size > sizeof a->pieces || watch->wrap != NULL || watch->debug_script != NULL)
		return write_file(a->assignment.input, pieces, e);
	memcpy(a->pieces, pieces.data, a->pieces_size = pieces.size);
	return 0;
}

/* The log's pipe is new each time: a command may have changed its mode, or given it away. */
static int
send_attempt(struct runner *r, const struct assignment *given, struct bytes pieces, int input,
             struct error *e)
{
	const char *reporter = r->all->job->plan->commands.reporter_prefix;
	struct attempt *a = r->attempt;
	int ends[2], result;

	if (share_assignment(r, given, e) < 0 || share_pieces(r, pieces, e) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(e, "cannot make a pipe");
	log_free(&r->now.reader.log);
	r->now = (struct watched){
	    log_reader_new(ends[0], log_new(format_string("%s" LOG_ENDING, given->work),
	                                    reporter != NULL ? reporter : "reporter:")),
	    machine_time(), a->cpu_microseconds};
	if (a->state == ATTEMPT_DONE)
		memset(a->stats, 0, sizeof *a->stats);
	a->stats->total = given->size;
	a->started = time(NULL);
	a->state = ATTEMPT_WAITING;
	result = guard_send(r->socket, r->all->job->is_rerun ? STDERR_FILENO : ends[1], input, e);
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	if (result < 0)
		close_fd(&r->now.reader.pipe);
	return result;
}

static void
await_guard(struct runner *r)
{
	const int status = child_wait(r->guard);

	r->guard = 0;
	shutdown(r->socket, SHUT_RD);
	log_reader_join(&r->now.reader);
	close_fd(&r->socket);
	r->now.has_failed = status == W_EXITCODE(GUARD_FAILED, 0);
	/* One that was killed has left its processes and directories to us. */
	if (!WIFEXITED(status)) {
		end_orphans();
		attempt_dirs_remove(r->attempt, false);
	}
}

/* End its processes and all that descend from them. The next attempt gets new ones. */
static void
stop(struct runner *r)
{
	if (r->guard > 0) {
		kill(r->guard, SIGKILL);
		await_guard(r);
	}
}

static int
start(struct runner *r, const struct assignment *a, struct bytes pieces, int input, struct error *e)
{
	assert(r->now.reader.pipe < 0);
	/* Its processes may have been killed while they were idle. */
	if (r->guard > 0 && send_attempt(r, a, pieces, input, e) == 0)
		return 0;
	stop(r);
	return start_processes(r, e) < 0 ? -1 : send_attempt(r, a, pieces, input, e);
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

/* A guard that has been signalled is about to end, even if its attempt was done first. */
static bool
has_ended(struct runner *r)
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
	                             buffer_bytes(&w->reader.log.status),
	                             w->counters_due &&
	                                 w->looks_since_counters >= LOOKS_PER_COUNTERS};

	if (p.has_counters) {
		counters_add_all(&p.counters, &w->reader.log.counters);
		counters_add_stats(&p.counters, stats);
		w->counters_due = false;
		w->looks_since_counters = 0;
	}
	return p;
}

/*
 * Count ticks in which nothing has been seen to move. Ticks are counted, not seconds, so that a
 * job that is suspended does not time out. Side files may be many, and are looked at only now and
 * then.
 */
static bool
times_out(struct runner *r, double timeout, uint64_t ticks)
{
	const double most = timeout * 1000 / TICK_MILLISECONDS;
	struct watched *w = &r->now;
	const uint64_t before = w->stamp;

	w->idle_ticks += ticks;
	if ((double)w->idle_ticks >= most ||
	    w->idle_ticks % (1 + (uint64_t)most / LOOKS_PER_TIMEOUT) < ticks)
		w->stamp = attempt_dirs_stamp(r->attempt);
	if (w->stamp != before)
		w->idle_ticks = 0;
	return (double)w->idle_ticks >= most;
}

/* Enforce the timeout. If there is progress, fill p and return true. */
static bool
look_at(struct runner *r, uint64_t ticks, struct attempt_progress *p)
{
	const struct task_stats *stats = r->attempt->stats;
	const double timeout = r->all->job->plan->faults.timeout;
	struct watched *w = &r->now;
	const uint64_t unread = unread_input(stats),
	               activity =
	                   stats->pulse + w->reader.log.received + stats->step + (unread << 32);

	w->looks_since_counters++;
	if (w->was_killed && (w->ticks_since_signal += ticks) > GRACE_TICKS) {
		kill(r->guard, SIGKILL);
		return false;
	}
	/* A cluster's master need hear nothing of a short map but its end. */
	if (r->all->job->is_remote && r->attempt->assignment.id.phase == PHASE_MAP &&
	    machine_time() < w->started + QUIET_SECONDS)
		return false;
	if (activity != w->activity) {
		w->activity = activity;
		w->idle_ticks = 0;
		w->counters_due = true;
	} else if (timeout > 0 && !waits_on_us(r) && times_out(r, timeout, ticks)) {
		w->idle_ticks = 0;
		signal_guard(r, TIMEOUT_SIGNAL);
		return false;
	} else if (!w->counters_due || w->looks_since_counters < LOOKS_PER_COUNTERS) {
		return false;
	}
	*p = measure_progress(r, unread);
	return true;
}

static void
report_progress(struct runner *r)
{
	struct watched *w = &r->now;
	struct attempt_progress progress;

	if (atomic_exchange(&r->attempt->wants_log, false)) {
		log_reader_flush(&w->reader);
		signal_guard(r, LOG_SIGNAL);
		w->idle_ticks = 0;
	}
	pthread_mutex_lock(&w->reader.lock);
	if (look_at(r, r->all->ticks, &progress)) {
		r->all->report(r->all->context,
		               MESSAGE(from_worker, FROM_WORKER_PROGRESS, .progress = progress));
		counters_free(&progress.counters);
	}
	pthread_mutex_unlock(&w->reader.lock);
}

/* What the outcome points to lasts until the next attempt. */
static struct outcome
finish(struct runner *r)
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

	log_reader_flush(&w->reader);
	close_fd(&w->reader.pipe);
	w->idle_ticks = 0;
	if (a->needs_no_tracer && r->all->job->why_untraced == NULL)
		r->all->job->why_untraced = copy_string(failure->text);
	if (outcome.kind == ENDED_FAILED) {
		outcome.fault = failure->fault;
		outcome.cause = failure->text;
		outcome.segment = failure->segment;
		outcome.is_disk_full = failure->fault == FAULT_SYSTEM && failure->number == ENOSPC;
	}
	counters_add_stats(&w->reader.log.counters, a->stats);
	outcome.counters = w->reader.log.counters;
	outcome.status = buffer_string(&w->reader.log.status);
	return outcome;
}

static struct outcome
make_idle(struct runner *r)
{
	struct outcome outcome;

	event_free(r->ended);
	event_free(r->logged);
	r->ended = r->logged = NULL;
	if (r->attached != NULL)
		r->all->detach(r->attached);
	outcome = finish(r);
	if (r->all->on_end != NULL)
		r->all->on_end(&r->attempt->assignment, outcome.kind == ENDED_DONE,
		               r->all->context);
	return outcome;
}

/* Guards hold copies of our descriptors, so one must leave the event loop before it is closed. */
static void
on_ended(evutil_socket_t fd, short what, void *runner)
{
	struct runner *r = runner;

	(void)fd, (void)what;
	log_reader_join(&r->now.reader);
	if (!has_ended(r)) {
		event_add(r->ended, NULL);
		return;
	}
	file_check_report(r->attempt, &r->all->missed, r->all->report, r->all->context);
	r->all->report(r->all->context,
	               MESSAGE(from_worker, FROM_WORKER_ENDED, .ended = make_idle(r)));
}

static void
on_logged(evutil_socket_t fd, short what, void *runner)
{
	struct runner *r = runner;

	(void)fd, (void)what;
	if (!log_reader_read(&r->now.reader, r->socket))
		event_del(r->logged);
}

static struct runner *
idle_runner(struct slots *all)
{
	struct runner **at = &all->first;

	while (*at != NULL && (*at)->ended != NULL)
		at = &(*at)->next;
	if (*at == NULL) {
		*at = allocate(1, sizeof **at);
		**at = (struct runner){NULL, all, .socket = -1,
		                       .now.reader = log_reader_new(-1, log_new(NULL, NULL))};
	}
	return *at;
}

int
slots_start(struct slots *all, const struct assignment *a, struct bytes pieces, int input,
            void *attached, struct error *e)
{
	struct runner *r = idle_runner(all);

	if (start(r, a, pieces, input, e) < 0)
		return -1;
	r->attached = attached;
	r->ended = event_new(all->base, r->socket, EV_READ, on_ended, r);
	r->logged = event_new(all->base, r->now.reader.pipe, EV_READ | EV_PERSIST, on_logged, r);
	event_add(r->ended, NULL);
	event_add(r->logged, NULL);
	return 0;
}

void
slots_kill(struct slots *all, struct attempt_id id)
{
	for (struct runner *r = all->first; r != NULL; r = r->next)
		if (r->ended != NULL && same_attempt(r->attempt->assignment.id, id)) {
			r->now.was_killed = true;
			signal_guard(r, SIGTERM);
		}
}

/* Hundreds of workers may report to one master, so a busy one looks at its attempts less often. */
static uint64_t
ticks_per_look(const struct slots *all)
{
	enum { ATTEMPTS_PER_TICK = 4, TICKS_MOST = 8 };
	const double timeout = all->job->plan->faults.timeout;
	uint64_t running = 0;

	for (const struct runner *r = all->first; r != NULL && all->job->is_remote; r = r->next)
		running += r->ended != NULL;
	/* A timeout is to be right within a tenth. */
	return MIN(1 + running / ATTEMPTS_PER_TICK,
	           timeout > 0 && timeout < TICKS_MOST ? (uint64_t)timeout : TICKS_MOST);
}

void
slots_tick(struct slots *all)
{
	if (all->first == NULL)
		return;

	const bool looks = ++all->ticks >= ticks_per_look(all);

	for (struct runner *r = all->first; r != NULL; r = r->next) {
		if (r->ended == NULL && ++r->now.idle_ticks == IDLE_TICKS)
			stop(r);
		if (looks && r->ended != NULL)
			report_progress(r);
	}
	if (looks)
		all->ticks = 0;
}

void
slots_renew(struct slots *all)
{
	for (struct runner *r = all->first; r != NULL; r = r->next)
		if (r->attempt != NULL)
			r->attempt->is_renewed = true;
}

struct runner *
slots_dismiss(struct slots *all)
{
	struct runner *const first = all->first;

	for (const struct runner *r = first; r != NULL; r = r->next)
		if (r->ended != NULL)
			return NULL;
	for (struct runner *r = first; r != NULL; r = r->next) {
		shutdown(r->socket, SHUT_WR);
		r->all = NULL;
	}
	all->first = NULL;
	return first;
}

void
runners_close(struct runner *first)
{
	for (struct runner *r; (r = first) != NULL; free(r)) {
		first = r->next;
		if (r->ended != NULL)
			event_del(r->ended);
		stop(r);
		if (r->ended != NULL)
			make_idle(r);
		unmap_attempt(r);
		log_free(&r->now.reader.log);
	}
}

void
slots_close(struct slots *all)
{
	struct runner *const first = all->first;

	all->first = NULL;
	runners_close(first);
}

int
rerun_attempt(struct runner_job *job, const struct assignment *a, struct error *e)
{
	struct slots all = {.job = job};
	struct runner *r = idle_runner(&all);
	int result = start(r, a, bytes_of(""), -1, e);

	assert(job->is_rerun);
	if (result == 0 && has_ended(r)) {
		const struct outcome outcome = finish(r);

		if (outcome.kind == ENDED_FAILED)
			result = fail(e, outcome.fault, "%s: %s", attempt_name(a->id).text,
			              outcome.cause);
		else if (outcome.kind == ENDED_KILLED)
			result = fail(e, FAULT_SYSTEM, "the attempt was killed");
	}
	slots_close(&all);
	return result;
}
