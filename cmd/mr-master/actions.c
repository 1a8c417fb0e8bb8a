#include "actions.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "key_check.h"
#include "mr-master/cluster/hosts.h"
#include "os/machine.h"
#include "pieces.h"
#include "plan/reservation.h"
#include "plan/sizing.h"

static int
add_piece_message(struct tsv_line *line, void *to, struct error *e)
{
	(void)e;
	message_write(to, MESSAGE(to_worker, TO_WORKER_PIECE, .words = bytes_of(line->rest)));
	return 0;
}

static int
send_attempt(struct actions *a, struct worker_conn *w, const struct sched_action *start,
             struct error *e)
{
	struct task_table *t = a->loop->table;
	const struct attempt_id id = start->attempt;
	const struct task_entry *entry = task_entry(t, id);
	const uint64_t offered =
	    w == a->workers->own ? own_worker_memory(t->plan, !t->input_ended, t->tasks[PHASE_MAP])
	                         : w->memory;
	const uint64_t memory =
	    has_command(t->plan, id.phase) ? MIN(offered, w->unreserved) : offered;
	/* In a pool the scheduler counts attempts, each of which has been given its width. */
	const uint32_t slots = MAX(start->slots, w->width[id.phase]);
	const bool runs_keys = id.phase == PHASE_REDUCE && t->plan->commands.per_key;
	const struct path pieces = pieces_path(t, id.task);
	struct paths p = attempt_paths(t, id);
	struct assignment run = {id,
	                         start->needs_all_memory ? memory : memory / w->slots * slots,
	                         runs_keys
	                             ? slots_for_keys(t->plan, slots, w->slots, w->most[id.phase],
	                                              t->tasks[PHASE_REDUCE])
	                             : slots,
	                         t->partitions,
	                         entry->size,
	                         entry->packed,
	                         start->skipping,
	                         id.phase == PHASE_MAP ? pieces.text : NULL,
	                         p.output,
	                         p.results,
	                         p.work,
	                         .parts = id.phase == PHASE_REDUCE ? t->parts_per_task : 0};
	struct buffer lines = {0};
	/* A cluster sends the pieces that another machine has or reads. */
	const bool sends_pieces = entry->pieces_size > 0 && w == a->workers->own &&
	                          w->runners == NULL && entry->host <= OWN_HOST;
	int result = sends_pieces ? pieces_read(t, id.task, add_piece_message, &lines, e) : 0;

	async_conn_cork(w->conn);
	if (result == 0)
		result = stdout_copier_note_start(a->copier, id, p.output, e);
	record_input(t, id);
	CALL_SOURCES(a->workers->sources, prepare, w, &run);
	if (result == 0 && !a->loop->over &&
	    (result = record_start(t, &run, calendar_milliseconds(), e)) == 0) {
		message_write(&lines, MESSAGE(to_worker, TO_WORKER_RUN, .run = run));
		if (w->runners != NULL)
			result = slots_start(w->runners, &run,
			                     id.phase == PHASE_MAP ? pieces_in_memory(t, id.task)
			                                           : bytes_of(""),
			                     -1, NULL, e);
		else
			async_conn_send(w->conn, buffer_bytes(&lines));
	}
	async_conn_uncork(w->conn);
	buffer_free(&lines);
	return result;
}

int
actions_start(struct actions *a, struct running_attempt attempt, struct error *e)
{
	const struct attempt_id id = attempt.start.attempt;
	struct task_table *t = a->loop->table;
	struct worker_conn *w = a->workers->conns[attempt.start.worker];
	struct task_entry *entry = task_entry(t, id);
	struct buffer to_check = {0};
	int result;

	assert((w->conn != NULL || w->runners != NULL) && !entry->committed);
	/* The end of the job would check this too, but only after the reducers' work. */
	if (id.phase == PHASE_REDUCE && id.task == 0 && t->input_ended &&
	    check_key_fields(t, e) < 0)
		return -1;
	/* An output is of no use while its holder does not serve it. */
	if (entry->offered && entry->holder > 0 &&
	    a->workers->conns[entry->holder - 1]->state < WORKER_READY)
		entry->holder = 0;
	result = recovery_adopt(a->recovery, id, w == a->workers->own, &to_check, e);
	if ((attempt.awaits_check = result == ADOPT_AFTER_CHECK))
		SEND(w, TO_WORKER_CHECK, .check = {id, buffer_bytes(&to_check)});
	buffer_free(&to_check);
	if (result < 0 || result == ADOPT_DONE) {
		POST(a->loop, EVENT_ADOPTED, id, .digest = entry->commit.digest,
		     .holder = entry->holder);
		return result;
	}
	APPEND(w->attempts, w->attempt_count, attempt);
	return attempt.awaits_check ? 0 : send_attempt(a, w, &attempt.start, e);
}

struct log_copy {
	struct background_work work;
	char *path;
};

/* The lock keeps our own messages out of the middle of it. */
static int
copy_log(const char *path)
{
	int result;

	flockfile(stderr);
	result = send_file(path, STDERR_FILENO, "standard error", IGNORED);
	funlockfile(stderr);
	return result;
}

static void
run_log_copy(struct background_work *self)
{
	copy_log(((struct log_copy *)self)->path);
}

static void
free_log_copy(struct background_work *self)
{
	free(((struct log_copy *)self)->path);
	free(self);
}

static bool
copy_log_later(struct actions *a, const char *path)
{
	struct log_copy *c = allocate(1, sizeof *c);

	*c = (struct log_copy){{run_log_copy, free_log_copy}, copy_string(path)};
	if (background_add(&a->background, a->loop->base, &c->work))
		return true;
	free_log_copy(&c->work);
	return false;
}

/*
 * What a command wrote to standard error reaches the user once it is known to count. A cluster does
 * not wait for that, unless it has to take turns with a progress bar.
 */
static void
pass_on_log(struct actions *a, const struct paths *p)
{
	struct loop *loop = a->loop;
	const struct path log = format_path("%s" LOG_ENDING, p->work);

	if (loop->watch->quiet || access(log.text, F_OK) < 0 ||
	    (loop->table->dirs->machines->defers_logs && !loop->progress.wanted &&
	     copy_log_later(a, log.text)))
		return;
	progress_erase(&loop->progress);
	if (copy_log(log.text) < 0)
		loop->progress.wanted = false;
}

static int
commit(struct actions *a, struct attempt_id id, struct error *e)
{
	struct task_table *t = a->loop->table;
	const bool adopted = task_entry(t, id)->committed;

	assert(adopted || (a->outcome != NULL && same_attempt(a->outcome->id, id)));
	if (!adopted && commit_attempt(t, a->outcome, a->holder, a->walk, e) < 0)
		return -1;

	struct paths p = committed_paths(t, id);
	const bool loses_files = (!has_output_directory(t->plan) || t->plan->pool.prints) &&
	                         !is_shared_task(t, id) &&
	                         access(PATH("%s" SIDE_FILES, p.results), F_OK) == 0;

	if (!adopted && a->may_have_log)
		pass_on_log(a, &p);
	stdout_copier_note_end(a->copier, id);
	if (loses_files)
		return fail(e, FAULT_DATA,
		            "%s wrote files in MR_OUTPUT_DIR, which %s has no place for: give -o",
		            task_name(id).text,
		            t->plan->output.file != NULL ? "one file" : "standard output");
	return count_left_out(&a->left_out, &task_entry(t, id)->commit, t->plan, e);
}

static int
fail_job(struct actions *a, struct attempt_id id, struct error *e)
{
	struct failure *latest = &a->loop->latest,
	               *cause = same_attempt(latest->id, id) ? latest : &a->last_abandoned;

	if (cause->text.size == 0 || !same_attempt(cause->id, id))
		return fail(e, FAULT_SYSTEM,
		            "%s was killed, or lost its output, too many times%s%s",
		            task_name(id).text, latest->text.size > 0 ? "; last of all, " : "",
		            buffer_string(&latest->text));
	add_first_line(cause, a->loop->table);
	record_fatal(cause, a->loop->table);
	buffer_set(&a->loop->ending->report, buffer_bytes(&cause->text));
	return fail(e, FAULT_COMMAND, "%.*s", (int)strcspn(buffer_string(&cause->text), "\n"),
	            buffer_string(&cause->text));
}

static int
carry_out(struct actions *a, const struct sched_action *action, struct error *e)
{
	const struct attempt_id id = action->attempt;
	struct worker_conn *const *conns = a->workers->conns;
	struct loop *loop = a->loop;
	struct task_table *t = loop->table;

	switch (action->kind) {
	case ACTION_START:
		return actions_start(a, (struct running_attempt){*action, machine_time()}, e);
	case ACTION_KILL:
		if (conns[action->worker]->runners != NULL)
			slots_kill(conns[action->worker]->runners, id);
		else if (conns[action->worker]->conn != NULL)
			SEND(conns[action->worker], TO_WORKER_KILL, .attempt = id);
		return 0;
	case ACTION_COMMIT:
		return commit(a, id, e);
	case ACTION_DISCARD:
		remove_results(t, attempt_paths(t, id));
		stdout_copier_note_end(a->copier, id);
		return 0;
	case ACTION_REVOKE:
		a->left_out.records -= task_entry(t, id)->commit.skipped_records;
		a->left_out.files -= task_entry(t, id)->commit.skipped_files;
		return revoke_task(t, id, e);
	case ACTION_ABANDON:
		a->last_abandoned.id = id;
		a->last_abandoned.line_at = loop->latest.line_at;
		buffer_set(&a->last_abandoned.text, buffer_bytes(&loop->latest.text));
		abandon_task(t, id);
		LOOP_WARN(loop, "%s", buffer_string(&loop->latest.text));
		return 0;
	case ACTION_BLACKLIST:
		LOOP_WARN(loop,
		          "the worker on %s fails far more than the others, and is blacklisted "
		          "until it restarts",
		          SHOW(worker_name(conns[action->worker])));
		return 0;
	case ACTION_FINISH:
		loop->finished = true;
		return check_key_fields(t, e) < 0 ? -1 : total_left_out(t, &a->left_out, e);
	case ACTION_FAIL:
		break;
	}
	return fail_job(a, id, e);
}

void
actions_run(struct actions *a)
{
	struct sched_action action;
	struct error e;

	for (stdout_copier_advance(a->copier); loop_next_action(a->loop, &action);
	     stdout_copier_advance(a->copier)) {
		CALL_SOURCES(a->workers->sources, before_action, &action);
		loop_check(a->loop, carry_out(a, &action, &e), &e);
		CALL_SOURCES(a->workers->sources, after_action, &action);
	}
	if (!a->loop->over)
		CALL_SOURCES(a->workers->sources, settle);
}

void
actions_end(struct actions *a, struct worker_conn *w, const struct outcome *outcome,
            enum event_kind kind)
{
	const bool stays_there =
	    w != a->workers->own && a->loop->table->homes[outcome->id.phase]->is_segment;

	/* It is not to blame for a reader that pauses. The next attempt writes to a file. */
	if (kind == EVENT_FAILED && outcome->fault == FAULT_TIMEOUT &&
	    same_attempt(outcome->id, a->copier->piped))
		kind = EVENT_KILLED;
	a->outcome = outcome;
	a->may_have_log = w == a->workers->own || w->has_sent_log;
	a->holder = stays_there ? w->number + 1 : 0;
	POST(a->loop, kind, outcome->id, .digest = outcome->digest, .fault = outcome->fault,
	     .holder = a->holder);
	actions_run(a);
	a->outcome = NULL;
}
