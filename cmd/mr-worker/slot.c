#include "slot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "os/signals.h"

/* A guard's exit status is this plus how its attempt ended, so that a crash is none of them. */
enum { GUARD_STATUS = 100 };
/* A guard that has been told to end has this long. */
enum { GRACE_TICKS = 50, TICKS_PER_COUNTERS = 10 };
enum { LOOKS_PER_TIMEOUT = 20 };

static bool
read_errors(struct slot *s)
{
	char text[16 * KIB];
	ssize_t got = read(s->errors, text, sizeof text);

	if (got > 0)
		log_add(&s->log, (struct bytes){text, (size_t)got});
	else if (got == 0)
		event_del(s->errors_ready);
	return got > 0;
}

static void
on_errors(evutil_socket_t fd, short what, void *slot)
{
	(void)fd, (void)what;
	read_errors(slot);
}

static void
finish_log(struct slot *s)
{
	while (read_errors(s))
		continue;
	log_flush(&s->log);
}

/* Not a new program: a fork is cheaper, and has the job's options already. */
static _Noreturn void
become_guard(const struct attempt *attempt, pid_t worker, int conn, int input, int errors)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (!watch_parent(worker) || fcntl(conn, F_DUPFD_CLOEXEC, 3) < 0 ||
	    dup2(input >= 0 ? input : nothing, STDIN_FILENO) < 0 ||
	    dup2(nothing, STDOUT_FILENO) < 0 || dup2(errors, STDERR_FILENO) < 0)
		_exit(EXIT_FAILURE);
	_exit(GUARD_STATUS + (int)attempt_run(attempt));
}

struct slot *
slot_start(struct attempt attempt, struct event_base *base, int conn, int input, struct error *e)
{
	const pid_t worker = getpid();
	int ends[2] = {-1, -1};
	pid_t guard = -1;
	struct slot *s;

	if ((attempt.stats = task_stats_create(&attempt.stats_fd, e)) == NULL)
		return NULL;
	if (pipe2(ends, O_CLOEXEC) < 0 || (guard = fork()) < 0)
		fail_errno(e, "cannot start a process");
	if (guard == 0)
		become_guard(&attempt, worker, conn, input, ends[1]);
	close_fd(&ends[1]);
	close_fd(&attempt.stats_fd);
	if (guard < 0) {
		close_fd(&ends[0]);
		task_stats_destroy(attempt.stats);
		return NULL;
	}
	s = allocate(1, sizeof *s);
	*s = (struct slot){NULL,
	                   attempt.assignment.id,
	                   guard,
	                   attempt.stats,
	                   ends[0],
	                   event_new(base, ends[0], EV_READ | EV_PERSIST, on_errors, s),
	                   log_new(format_string("%s" LOG_ENDING, attempt.assignment.work),
	                           attempt.plan->commands.reporter_prefix != NULL
	                               ? attempt.plan->commands.reporter_prefix
	                               : "reporter:"),
	                   machine_time(),
	                   copy_string(attempt.assignment.work),
	                   copy_string(attempt.assignment.results)};
	fcntl(s->errors, F_SETFL, O_NONBLOCK);
	event_add(s->errors_ready, NULL);
	return s;
}

/* What has been fed to the user's command, but still waits in its pipe. */
static uint64_t
unread_input(const struct task_stats *m)
{
	char path[64];
	int fd, size = 0;

	snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)m->feeder, m->feed_fd);
	fd = m->feeder > 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd >= 0)
		ioctl(fd, FIONREAD, &size);
	close_fd(&fd);
	return (uint64_t)size;
}

/* Time that the user's command spends waiting on our own work is not held against it. */
static bool
waits_on_us(const struct slot *s)
{
	bool busy = s->stats->step == STEP_COPY || s->stats->step == STEP_DELIVER ||
	            process_is_busy(s->guard);

	for (size_t i = 0; !busy && i < MIN(s->stats->stage_count, STATS_STAGES); i++)
		busy = process_is_busy(s->stats->stages[i]);
	return busy;
}

static void
tell_guard(struct slot *s, int signal_number)
{
	kill(s->guard, signal_number);
	kill(s->guard, SIGCONT);
	s->ticks_since_told = 0;
}

void
slot_kill(struct slot *s)
{
	s->told_to_end = true;
	tell_guard(s, SIGTERM);
}

static uint64_t
millionths(enum step step, double fraction)
{
	if (step == STEP_ONLY || step == STEP_DELIVER)
		return step == STEP_ONLY ? (uint64_t)(fraction * PROGRESS_WHOLE) : PROGRESS_WHOLE;
	return (uint64_t)(step - STEP_COPY) * PROGRESS_COPIED +
	       (uint64_t)(fraction * (PROGRESS_COPIED - 1));
}

static void
add_progress(struct slot *s, uint64_t unread, struct buffer *to)
{
	const struct task_stats *m = s->stats;
	const enum step step = m->step;
	const uint64_t
	    fed = m->counters[s->id.phase == PHASE_MAP ? MAP_INPUT_BYTES : REDUCE_INPUT_BYTES],
	    total = m->total;
	double fraction = total > 0 ? MIN((double)m->done / (double)total, 1) : 0;
	struct counters counters = {0};

	if (fed > 0)
		fraction *= 1 - (double)MIN(unread, fed) / (double)fed;
	tsv_add(to, "ssuub+", "progress", attempt_name(s->id).text, millionths(step, fraction),
	        step == STEP_COPY ? 0 : total, buffer_bytes(&s->log.status));
	if (s->counters_due && s->ticks_since_counters >= TICKS_PER_COUNTERS) {
		counters_add_all(&counters, &s->log.counters);
		counters_add_stats(&counters, m);
		counters_write(&counters, to);
		counters_free(&counters);
		s->counters_due = false;
		s->ticks_since_counters = 0;
	}
	tsv_add(to, "");
}

/*
 * Count a tick in which nothing has been seen to move. Ticks are counted, not seconds, so that a
 * job that is suspended does not time out. Side files may be many, and are looked at only now and
 * then.
 */
static bool
times_out(struct slot *s, double timeout)
{
	const double most = timeout * 1000 / TICK_MILLISECONDS;
	const uint64_t before = s->stamp;

	if ((double)++s->idle_ticks >= most ||
	    s->idle_ticks % (1 + (uint64_t)most / LOOKS_PER_TIMEOUT) == 0)
		s->stamp = directory_stamp(s->results);
	if (s->stamp != before)
		s->idle_ticks = 0;
	return (double)s->idle_ticks >= most;
}

void
slot_watch(struct slot *s, double timeout, struct buffer *to)
{
	const uint64_t unread = unread_input(s->stats),
	               activity =
	                   s->stats->pulse + s->log.received + s->stats->step + (unread << 32);

	s->ticks_since_counters++;

	if (atomic_exchange(&s->stats->wants_log, false)) {
		finish_log(s);
		tell_guard(s, LOG_SIGNAL);
		s->idle_ticks = 0;
	}
	if (s->told_to_end && ++s->ticks_since_told > GRACE_TICKS) {
		kill(s->guard, SIGKILL);
	} else if (activity != s->activity) {
		s->activity = activity;
		s->idle_ticks = 0;
		s->counters_due = true;
		add_progress(s, unread, to);
	} else if (timeout > 0 && !waits_on_us(s) && times_out(s, timeout)) {
		s->idle_ticks = 0;
		tell_guard(s, TIMEOUT_SIGNAL);
	} else if (s->counters_due && s->ticks_since_counters >= TICKS_PER_COUNTERS) {
		add_progress(s, unread, to);
	}
}

static uint64_t
milliseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_usec / 1000;
}

bool
slot_end(struct slot *s, int wait_status, const struct rusage *usage, struct buffer *to)
{
	const int kind = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) - GUARD_STATUS : -1;
	struct outcome outcome = {
	    s->id,
	    kind >= ENDED_DONE && kind <= ENDED_KILLED ? (enum ending_kind)kind : ENDED_KILLED,
	    .cause = "",
	    .milliseconds = (uint64_t)((machine_time() - s->started) * 1000),
	    .cpu_milliseconds = milliseconds(usage->ru_utime) + milliseconds(usage->ru_stime),
	    .peak_bytes = (uint64_t)usage->ru_maxrss * KIB,
	    .digest = s->stats->digest};

	finish_log(s);
	if (outcome.kind == ENDED_FAILED) {
		outcome.fault = s->stats->failure.fault;
		outcome.cause = s->stats->failure.text;
		outcome.segment = s->stats->failure.segment;
	}
	counters_add_stats(&s->log.counters, s->stats);
	outcome.counters = s->log.counters;
	outcome.status = buffer_string(&s->log.status);
	outcome_write(&outcome, to);
	return outcome.kind == ENDED_DONE;
}

void
slot_free(struct slot *s)
{
	async_conn_free(s->list);
	free(s->work);
	free(s->results);
	event_free(s->errors_ready);
	close(s->errors);
	log_free(&s->log);
	task_stats_destroy(s->stats);
	free(s);
}
