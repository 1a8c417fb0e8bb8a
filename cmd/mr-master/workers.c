#include "workers.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/word_file.h"
#include "os/machine.h"
#include "ship/environment.h"
#include "ship/placeholders.h"
#include "task/pipeline.h"

enum { FALSE_STARTS_MOST = 8 };

const char *
worker_name(const struct worker_conn *w)
{
	return w->name != NULL ? w->name : "this machine";
}

struct running_attempt *
worker_attempt(const struct worker_conn *w, struct attempt_id id)
{
	for (size_t i = 0; i < w->attempt_count; i++)
		if (same_attempt(w->attempts[i].start.attempt, id))
			return &w->attempts[i];
	return NULL;
}

void
worker_drop_attempt(struct worker_conn *w, struct running_attempt *attempt)
{
	counters_free(&attempt->counters);
	*attempt = w->attempts[--w->attempt_count];
}

void
worker_hang_up(struct worker_conn *w)
{
	async_conn_free(w->conn);
	w->conn = NULL;
}

static bool
is_helper(pid_t pid, void *workers)
{
	const struct workers *all = workers;
	bool owns = pid == *all->helpers[0] || pid == *all->helpers[1];

	CALL_SOURCES(all->sources, owns, pid, &owns);
	return owns;
}

/* If both it and a guard were killed, that attempt's processes are ours by now. */
static void
await_own(struct workers *all)
{
	int status;

	worker_hang_up(all->own);
	slots_close(&all->runners);
	free(all->runner_job.why_untraced);
	/* Only one that is stopped is continued: the signal would undo a debugger's attaching. */
	while (all->own_pid > 0 && waitpid(all->own_pid, &status, WUNTRACED) > 0 &&
	       WIFSTOPPED(status))
		kill(all->own_pid, SIGCONT);
	all->own_pid = 0;
	if (all->adopts)
		end_children(is_helper, all);
}

/* The journal gets the last that was reported of each of its attempts. */
static void
close_attempts(struct worker_conn *w)
{
	struct loop *loop = w->workers->loop;
	char *cause = format_string("the worker on %s was lost", worker_name(w));
	struct error e;

	for (; w->attempt_count > 0; worker_drop_attempt(w, w->attempts)) {
		const struct running_attempt *a = w->attempts;
		const struct outcome outcome = {
		    a->start.attempt, ENDED_KILLED, .cause = cause,
		    .milliseconds = (uint64_t)((machine_time() - a->started) * 1000),
		    .counters = a->counters};

		loop_check(loop, JOURNAL(loop->table->dirs, &e, RECORD_ENDED, .ended = outcome),
		           &e);
	}
	free(cause);
}

void
worker_lose(struct worker_conn *w, const char *how)
{
	struct workers *all = w->workers;
	struct error e;

	if (w == all->own) {
		child_end(&all->own_pid);
		await_own(all);
	} else if (w->state != WORKER_NEW) {
		LOOP_WARN(all->loop, "the worker on %s %s", SHOW(worker_name(w)), how);
	}
	worker_hang_up(w);
	CALL_SOURCES(all->sources, forget, w);
	POST(all->loop, EVENT_WORKER_LOST, .worker = w->number);
	close_attempts(w);
	if (w != all->own || all->loop->over)
		return;
	all->false_starts = w->state != WORKER_NEW ? 0 : all->false_starts + 1;
	loop_check(all->loop,
	           all->false_starts < FALSE_STARTS_MOST
	               ? workers_start_own(all, &e)
	               : fail(&e, FAULT_SYSTEM, "mr-worker does not start"),
	           &e);
}

/* A malformed line from another machine drops that connection, not the job. */
static void
refuse(struct worker_conn *w, struct error *e)
{
	blame(e, FAULT_SYSTEM);
	if (w == w->workers->own) {
		loop_check(w->workers->loop, fail_at(e, "from mr-worker"), e);
		return;
	}
	if (e->number == EPROTONOSUPPORT) {
		LOOP_WARN(w->workers->loop, "a worker is refused: %s", e->text);
		SEND(w, TO_WORKER_ERROR, .error = {FAULT_DATA, e->text});
	}
	fail_at(e, "is dropped");
	worker_lose(w, SHOW(e->text));
}

void
worker_refuse(struct worker_conn *w)
{
	struct error e;

	fail(&e, FAULT_SYSTEM, "a message is out of turn");
	refuse(w, &e);
}

static void
send_job(struct worker_conn *w, const struct plan *plan, const struct watch *watch)
{
	const struct job_dirs *dirs = w->workers->loop->table->dirs;
	struct strings variables =
	    w != w->workers->own ? environment_to_send(plan) : (struct strings){0};
	struct strings names = {0};
	struct buffer job = {0};

	message_write(&job, MESSAGE(to_worker, TO_WORKER_JOB, .job = dirs->job));
	job_write(plan, watch, &dirs->work.directories, &job);
	for (size_t i = 0; i < variables.count; i++)
		message_write(
		    &job, MESSAGE(to_worker, TO_WORKER_VARIABLE, .variable = variables.items[i]));
	/* Only a job that ships files has the list. */
	if (w != w->workers->own)
		(void)!word_file_read(PATH("%s" CALLER_NAMES, job_directory(dirs)), &names,
		                      IGNORED);
	for (size_t i = 0; i < names.count; i++)
		message_write(&job, MESSAGE(to_worker, TO_WORKER_NAME, .name = names.items[i]));
	strings_free(&names);
	strings_free(&variables);
	async_conn_send(w->conn, buffer_bytes(&job));
	buffer_free(&job);
}

/* A message of an unknown kind is passed over. */
static void
worker_receive(struct tsv_line *line, void *worker_conn)
{
	struct worker_conn *w = worker_conn;
	struct workers *all = w->workers;
	struct from_worker message;
	struct error e;

	if (all->loop->over) {
		if (line == NULL)
			worker_hang_up(w);
		return;
	}
	w->silent_ticks = 0;
	if (line == NULL) {
		worker_lose(w, "has left");
	} else if (MESSAGE_READ(from_worker, &message, line, &e) == 0) {
		/* Not sooner, or a worker of another version would leave before it reads why. */
		if (message.kind == FROM_WORKER_HELLO && w->state == WORKER_NEW && w != all->own)
			send_job(w, all->loop->plan, all->loop->watch);
		all->handle(all->context, w, &message);
		from_worker_free(&message);
	} else if (message.kind != 0) {
		refuse(w, &e);
	}
}

static struct worker_conn *
add_worker(struct workers *all)
{
	struct worker_conn *w = allocate(1, sizeof *w);

	*w = (struct worker_conn){all, (uint32_t)all->count};
	all->conns = grow_array(all->conns, all->count, sizeof(struct worker_conn *));
	return all->conns[all->count++] = w;
}

struct worker_conn *
workers_accept(struct workers *all, struct connection c)
{
	struct worker_conn *w = add_worker(all);

	w->conn = async_conn_new(all->loop->base, c, MESSAGE_MOST, worker_receive, w);
	return w;
}

/* As a copy, since the slot may have its next attempt before the message is done with. */
static void
report(void *worker_conn, struct typed_line message)
{
	struct buffer text = {0};
	struct tsv_line line;

	message_write(&text, message);
	if (tsv_next_line(&(char *){text.data}, text.data + text.size, &line))
		worker_receive(&line, worker_conn);
	buffer_free(&text);
}

/* mr-worker takes longer to start than a small job takes to run. */
static void
be_own_worker(struct workers *all)
{
	const struct job_dirs *dirs = all->loop->table->dirs;
	struct plan *plan = &all->runners_plan;

	*plan = *all->own_plan;
	plan->resources.scratch = dirs->work.directories;
	all->own = add_worker(all);
	all->own->runners = &all->runners;
	all->runner_job = (struct runner_job){plan, all->own_watch, dirs->job, .is_master = true};
	all->runners = (struct slots){all->loop->base, &all->runner_job, report, all->own};
	report(all->own,
	       MESSAGE(from_worker, FROM_WORKER_HELLO,
	               .hello = {(uint32_t)all->loop->slots, attempts_memory(plan, true)}));
}

int
workers_start_own(struct workers *all, struct error *e)
{
	struct strings argv = {0};
	int ends[2];

	/* A runner's owner ends all orphans, and so must know that they are the job's. */
	if (all->loop->table->is_small && all->adopts) {
		be_own_worker(all);
		return 0;
	}
	if (open_socket_pair(ends, e) < 0)
		return -1;
	add_program(&argv, "mr-worker");
	add_number(&argv, "-j", all->loop->slots);
	add_size(&argv, "-S", attempts_memory(all->loop->plan, true));
	strings_add(&argv, "-");
	all->own = workers_accept(all, (struct connection){ends[0]});
	send_job(all->own, all->own_plan, all->own_watch);
	all->own_pid =
	    child_start(argv.items, (struct streams){ends[1], STDERR_FILENO, -1}, NULL, e);
	close(ends[1]);
	strings_free(&argv);
	return all->own_pid > 0 ? 0 : -1;
}

void
worker_schedule(struct worker_conn *w)
{
	assert(w->state == WORKER_READY);
	w->state = WORKER_WORKING;
	POST(w->workers->loop, EVENT_WORKER_JOINED, .worker = w->number, .count = w->usable_slots,
	     .most = {w->most[PHASE_MAP], w->most[PHASE_REDUCE]},
	     .width = {w->width[PHASE_MAP], w->width[PHASE_REDUCE]}, .host = w->host,
	     .rack = w->rack);
}

/* Ticks are counted, not seconds, so that a master that was suspended gives up on nobody. */
void
workers_tick(struct workers *all)
{
	const double patience = all->loop->plan->faults.worker_timeout;

	slots_tick(&all->runners);
	for (size_t i = 0; i < all->count && !all->loop->over; i++) {
		struct worker_conn *w = all->conns[i];

		if (w->conn != NULL &&
		    (double)++w->silent_ticks * TICK_SECONDS > MAX(patience, 1) && patience > 0)
			worker_lose(w, "has been silent too long (see --worker-timeout)");
	}
	if (!all->loop->over)
		CALL_SOURCES(all->sources, tick);
}

void
workers_add_source(struct workers *all, struct slot_source *source)
{
	source->next = all->sources;
	all->sources = source;
}

static void
close_sources(struct slot_source *first)
{
	if (first == NULL)
		return;
	close_sources(first->next);
	first->close(first);
}

void
workers_close(struct workers *all)
{
	if (all->own != NULL)
		await_own(all);
	close_sources(all->sources);
	for (size_t i = 0; i < all->count; i++) {
		struct worker_conn *w = all->conns[i];

		assert(w->conn == NULL);
		while (w->attempt_count > 0)
			worker_drop_attempt(w, w->attempts);
		free(w->attempts);
		free(w->name);
		free(w->dialled);
		free(w->from);
		free(w);
	}
	free(all->conns);
}
