#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "plan/sizing.h"
#include "state.h"
#include "task/pipeline.h"

enum { FALSE_STARTS_MOST = 8, HEARD_LATELY_TICKS = 15 };

const char *
worker_conn_name(const struct worker_conn *w)
{
	return w->name != NULL ? w->name : "this machine";
}

struct running_attempt *
worker_conn_attempt(const struct worker_conn *w, struct attempt_id id)
{
	for (size_t i = 0; i < w->attempt_count; i++)
		if (same_attempt(w->attempts[i].id, id))
			return &w->attempts[i];
	return NULL;
}

void
worker_conn_drop_attempt(struct worker_conn *w, struct running_attempt *attempt)
{
	counters_free(&attempt->counters);
	*attempt = w->attempts[--w->attempt_count];
}

struct worker_conn *
workers_on_host(const struct workers *c, uint32_t host)
{
	for (size_t i = c->count; i-- > 0;)
		if (c->conns[i]->conn != NULL && c->conns[i]->host == host &&
		    c->conns[i]->state >= WORKER_READY)
			return c->conns[i];
	return NULL;
}

static bool
is_masters(pid_t pid, void *master)
{
	const struct master *m = master;

	return pid == m->splitter.pid || pid == m->page || cluster_owns(&m->cluster, pid);
}

/* If both it and a guard were killed, that attempt's processes are ours by now. */
static void
await_own(struct master *m, struct worker_conn *w)
{
	int status;

	/* Only one that is stopped is continued: the signal would undo a debugger's attaching. */
	while (w->pid > 0 && waitpid(w->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
		kill(w->pid, SIGCONT);
	w->pid = 0;
	if (m->adopts)
		end_children(is_masters, m);
}

static void
hang_up(struct worker_conn *w)
{
	async_conn_free(w->conn);
	w->conn = NULL;
}

/* The journal gets the last that was heard of each of its attempts. */
static int
close_attempts(struct master *m, struct worker_conn *w, struct error *e)
{
	char *cause = format_string("the worker on %s was lost", worker_conn_name(w));
	struct buffer lines = {0};
	int result;

	while (w->attempt_count > 0) {
		const struct running_attempt *attempt = w->attempts;

		outcome_write(
		    &(struct outcome){attempt->id, ENDED_KILLED, .cause = cause, .status = "",
		                      .milliseconds =
		                          (uint64_t)((machine_time() - attempt->started) * 1000),
		                      .counters = attempt->counters},
		    &lines);
		worker_conn_drop_attempt(w, w->attempts);
	}
	result = job_dirs_record(m->table->dirs, buffer_bytes(&lines), e);
	buffer_free(&lines);
	free(cause);
	return result;
}

/* Nothing more is heard from it, so nothing that it goes on to do can count. */
int
workers_lose(struct master *m, struct worker_conn *w, const char *how, struct error *e)
{
	const bool is_own = w == m->workers.own;

	child_end(&w->pid);
	hang_up(w);
	if (is_own)
		await_own(m, w);
	else if (w->state != WORKER_NEW)
		master_warn(m, "the worker on %s %s", SHOW(worker_conn_name(w)), how);
	if (w->launched_host != NULL)
		launcher_replace(w->launched_host, w->state >= WORKER_READY);
	cluster_forget(m, w);
	master_post_event(m, (struct sched_event){EVENT_WORKER_LOST, .worker = w->number});
	if (close_attempts(m, w, e) < 0)
		return -1;
	if (!is_own)
		return 0;
	m->workers.false_starts = w->state != WORKER_NEW ? 0 : m->workers.false_starts + 1;
	return m->workers.false_starts < FALSE_STARTS_MOST
	           ? workers_start_own(m, e)
	           : fail(e, FAULT_SYSTEM, "mr-worker does not start");
}

static void
on_line(struct tsv_line *line, void *worker_conn)
{
	struct worker_conn *w = worker_conn;
	struct master *m = w->master;
	struct error e;
	int result;

	if (m->over) {
		if (line == NULL)
			hang_up(w);
		return;
	}
	w->silent_ticks = 0;
	result = line != NULL ? master_receive(m, w, line, &e) : workers_lose(m, w, "has left", &e);
	/* A stranger's nonsense costs only that worker. */
	if (result == MALFORMED_MESSAGE && w != m->workers.own)
		result = workers_lose(m, w, show(bytes_of(e.text)).text, &e);
	master_check(m, result, &e);
	master_advance(m);
}

static struct worker_conn *
add_worker_conn(struct master *m, struct connection c, const struct plan *plan,
                const struct watch *watch)
{
	struct worker_conn *w = allocate(1, sizeof *w);
	struct buffer job = {0};

	*w = (struct worker_conn){m, (uint32_t)m->workers.count,
	                          .conn = async_conn_new(m->base, c, MESSAGE_MOST, on_line, w)};
	m->workers.conns =
	    grow_array(m->workers.conns, m->workers.count, sizeof(struct worker_conn *));
	m->workers.conns[m->workers.count++] = w;
	tsv_add(&job, "sus", "job", (uint64_t)PROTOCOL_VERSION, m->table->dirs->job);
	job_write(plan, watch, &m->table->dirs->work.directories, &job);
	async_conn_send(w->conn, buffer_bytes(&job));
	buffer_free(&job);
	return w;
}

int
workers_start_own(struct master *m, struct error *e)
{
	struct strings argv = {0};
	struct worker_conn *w;
	int ends[2];

	if (open_socket_pair(ends, e) < 0)
		return -1;
	add_program(&argv, "mr-worker");
	add_number(&argv, "-j", m->slots);
	add_size(&argv, "-S", attempts_memory(m->plan, true));
	strings_add(&argv, "-");
	w = m->workers.own =
	    add_worker_conn(m, (struct connection){ends[0]}, m->own_plan, m->own_watch);
	w->pid = child_start(argv.items, (struct streams){ends[1], STDERR_FILENO, -1}, NULL, e);
	close(ends[1]);
	strings_free(&argv);
	return w->pid > 0 ? 0 : -1;
}

void
workers_accept(struct connection c, void *master)
{
	struct master *m = master;
	const struct address from = address_of_socket(c.fd, true, NULL);

	add_worker_conn(m, c, m->plan, m->watch)->from =
	    host_is_loopback(from.text) ? NULL : copy_string(from.text);
}

void
workers_schedule_on(struct master *m, struct worker_conn *w)
{
	w->state = WORKER_WORKING;
	master_post_event(
	    m, (struct sched_event){EVENT_WORKER_JOINED, .worker = w->number,
	                            .count = pool_slots_slots(m, w),
	                            .most = {w->most[PHASE_MAP], w->most[PHASE_REDUCE]},
	                            .host = w->host, .rack = host_rack(&m->hosts, w->host)});
}

/* Ticks are counted, not seconds, so that a master that was suspended gives up on nobody. */
void
workers_watch(struct master *m, double tick_seconds)
{
	const double patience = m->plan->faults.worker_timeout;
	struct error e;

	for (size_t i = 0; i < m->workers.count && !m->over; i++) {
		struct worker_conn *w = m->workers.conns[i];

		if (w->conn != NULL &&
		    (double)++w->silent_ticks * tick_seconds > MAX(patience, 1) && patience > 0)
			master_check(m,
			             workers_lose(m, w,
			                          "has been silent too long (see --worker-timeout)",
			                          &e),
			             &e);
	}
}

static bool
any_is_parting(const struct workers *c)
{
	for (size_t i = 0; i < c->count; i++)
		if (c->conns[i]->conn != NULL)
			return true;
	return false;
}

/* To close first could cost a worker the word that it is not to call again. */
void
workers_stop(struct master *m, bool keep)
{
	const double deadline = machine_time() + PARTING_SECONDS;

	for (size_t i = 0; i < m->workers.count; i++) {
		struct worker_conn *w = m->workers.conns[i];

		if (w->conn != NULL && w != m->workers.own)
			async_conn_write_line(w->conn, "su", "bye", (uint64_t)keep);
		if (w == m->workers.own || w->silent_ticks > HEARD_LATELY_TICKS)
			hang_up(w);
		if (w->conn == NULL && w->launched_host != NULL &&
		    w->silent_ticks > HEARD_LATELY_TICKS)
			w->launched_host->state = LAUNCH_GIVEN_UP;
	}
	if (m->workers.own != NULL)
		await_own(m, m->workers.own);
	while (any_is_parting(&m->workers) && machine_time() < deadline)
		event_base_loop(m->base, EVLOOP_ONCE);
}

void
workers_free(struct workers *c)
{
	for (size_t i = 0; i < c->count; i++) {
		struct worker_conn *w = c->conns[i];

		hang_up(w);
		while (w->attempt_count > 0)
			worker_conn_drop_attempt(w, w->attempts);
		free(w->attempts);
		free(w->name);
		free(w->dialled);
		free(w->from);
		free(w);
	}
	free(c->conns);
}
