/* actions.c - carry out the scheduler's orders. */
#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "key_check.h"
#include "os/machine.h"
#include "output/output.h"
#include "plan/sizing.h"
#include "state.h"

void
master_check(struct master *m, int result, const struct error *e)
{
	if (result >= 0 || m->over)
		return;
	*m->error = *e;
	m->result = -1;
	m->over = true;
}

void
master_warn(struct master *m, const char *format, ...)
{
	char text[2 * sizeof m->error->text];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	progress_erase(&m->progress);
	warnx("warning: %s", text);
}

/* The scheduler counts attempts from 0, and a resumed job from where its last run stopped. */
static struct attempt_id
job_id(struct master *m, struct attempt_id id)
{
	id.number += task_entry(m->table, id)->first_attempt;
	return id;
}

void
master_post_event(struct master *m, struct sched_event event)
{
	if (event.kind >= EVENT_PROGRESS)
		event.attempt.number -= task_entry(m->table, event.attempt)->first_attempt;
	sched_post_event(m->sched, &event, machine_time());
}

static void
queue_parts(struct master *m, struct attempt_id task)
{
	const struct assignment a = {task, .partitions = m->table->partitions,
	                             .parts = m->table->parts_per_task};
	struct paths p = task_table_committed_paths(m->table, task);

	if (task_table_shares_task(m->table, task)) {
		char *side_files = format_string("%s" SIDE_FILES, p.results);

		for (uint32_t i = 0; i < partition_count(&a); i++)
			strings_adopt(&m->copier->parts,
			              part_path(side_files, first_partition(&a) + i,
			                        m->plan->output.compression));
		free(side_files);
	} else {
		strings_add(&m->copier->parts, p.output);
	}
	paths_free(&p);
}

/* Until the end, a reducer may have to run again; a map with no reducers never does. */
static int
queue_ready_parts(struct master *m, struct error *e)
{
	struct attempt_id task = {task_table_last_phase(m->table), m->copied};

	for (; task.task < m->table->tasks[task.phase]; m->copied = ++task.task) {
		const struct task_entry *entry = task_entry(m->table, task);

		if (!m->finished &&
		    (task.phase == PHASE_REDUCE || !(entry->committed || entry->abandoned)))
			break;
		if (!entry->committed)
			continue;
		if (task_table_verify(m->table, task, e) < 0) {
			strings_free(&m->copier->parts);
			return -1;
		}
		queue_parts(m, task);
		backlog_queue(m, task);
	}
	return 0;
}

int
master_copy_parts(struct master *m, struct error *e)
{
	if (m->copier != NULL && m->copier->busy)
		return 0;
	if (m->copier != NULL && queue_ready_parts(m, e) < 0)
		return -1;
	if (m->copier == NULL || m->copier->parts.count == 0) {
		m->over |= m->finished;
		return 0;
	}
	progress_erase(&m->progress);
	m->progress.wanted &= !isatty(STDOUT_FILENO);
	return stdout_copier_start(m->copier, e);
}

static int
assign(struct master *m, struct worker_conn *w, struct assignment *a, struct error *e)
{
	struct buffer line = {0};
	int result = is_clustered(m->plan) ? prepare_attempt(m, w, a, e) : 0;
	size_t size;

	assignment_write(a, &line);
	size = line.size;
	tsv_add(&line, "ssu", "started", attempt_name(a->id).text, calendar_milliseconds());
	/* Journalled first, so that no later run can give the same name to another attempt. */
	if (result == 0 && (result = job_dirs_record(m->table->dirs, buffer_bytes(&line), e)) == 0)
		async_conn_send(w->conn, bytes_head(buffer_bytes(&line), size));
	buffer_free(&line);
	return result;
}

int
master_start_attempt(struct master *m, struct running_attempt attempt, struct error *e)
{
	const struct sched_action *action = &attempt.action;
	struct worker_conn *w = m->workers.conns[action->worker];
	const uint64_t memory = w == m->workers.own ? attempts_memory(m->plan, !m->input_ended) -
	                                                  (uint64_t)m->maps_added * TASK_MEMORY
	                                            : w->memory;
	struct task_entry *entry = task_entry(m->table, attempt.id);
	struct buffer to_check = {0};
	struct paths p;
	int result;

	/* The end of the job would check this too, but only after the reducers' work. */
	if (attempt.id.phase == PHASE_REDUCE && attempt.id.task == 0 && m->input_ended &&
	    check_key_fields(m->table, e) < 0)
		return -1;
	/* An output is of no use while its holder does not serve it. */
	if (entry->offered && entry->holder > 0 &&
	    m->workers.conns[entry->holder - 1]->state < WORKER_READY)
		entry->holder = 0;
	result = task_table_prepare(m->table, attempt.id, e) < 0
	             ? -1
	             : task_table_adopt(m->table, attempt.id, w == m->workers.own, &to_check, e);
	if (result == ADOPT_AFTER_CHECK)
		async_conn_write_line(w->conn, "ssb", "check", attempt_name(attempt.id).text,
		                      buffer_bytes(&to_check));
	buffer_free(&to_check);
	if (result < 0 || result == ADOPT_DONE) {
		master_post_event(m, (struct sched_event){EVENT_ADOPTED, attempt.id,
		                                          .digest = entry->commit.digest,
		                                          .holder = entry->holder});
		return result;
	}
	attempt.awaits_check = result == ADOPT_AFTER_CHECK;
	APPEND(w->attempts, w->attempt_count, attempt);
	if (attempt.awaits_check)
		return 0;
	p = task_table_paths(m->table, attempt.id);
	result =
	    assign(m, w,
	           &(struct assignment){
	               attempt.id, action->wide ? memory : memory / w->slots * action->slots,
	               action->slots, m->table->partitions, entry->size, entry->packed,
	               action->skipping, p.input, p.output, p.results, p.work,
	               .parts = attempt.id.phase == PHASE_REDUCE ? m->table->parts_per_task : 0},
	           e);
	paths_free(&p);
	return result;
}

/* What a command wrote to standard error reaches the user once it is known to count. */
static void
pass_on_log(struct master *m, const struct paths *p)
{
	char *log = format_string("%s" LOG_ENDING, p->work);
	struct error ignored;

	if (!m->watch->quiet && access(log, F_OK) == 0) {
		progress_erase(&m->progress);
		if (send_file(log, STDERR_FILENO, "standard error", &ignored) < 0)
			m->progress.wanted = false;
	}
	free(log);
}

static int
commit(struct master *m, struct attempt_id id, struct error *e)
{
	const bool adopted = task_entry(m->table, id)->committed;
	struct paths p;
	char *side_files;
	int result;

	if (!adopted && task_table_commit(m->table, m->outcome, m->holder, e) < 0)
		return -1;
	p = task_table_committed_paths(m->table, id);
	side_files = format_string("%s" SIDE_FILES, p.results);
	if (!adopted)
		pass_on_log(m, &p);
	if ((m->copier != NULL || m->plan->pool.prints) && !task_table_shares_task(m->table, id) &&
	    access(side_files, F_OK) == 0)
		result = fail(e, FAULT_DATA,
		              "%s wrote files in MR_OUTPUT_DIR, which standard output has no place "
		              "for: give -o",
		              task_name(id).text);
	else
		result =
		    count_left_out(&m->left_out, &task_entry(m->table, id)->commit, m->plan, e);
	backlog_add(m, id);
	if (m->plan->reducers == 0 && !m->watch->keep)
		splitter_release(&m->splitter, id.task);
	free(side_files);
	paths_free(&p);
	return result < 0 ? -1 : master_copy_parts(m, e);
}

static int
take_back(struct master *m, struct attempt_id task, struct error *e)
{
	const struct commit *commit = &task_entry(m->table, task)->commit;

	m->left_out.records -= commit->skipped_records;
	m->left_out.files -= commit->skipped_files;
	return task_table_revoke(m->table, task, e);
}

static int
fail_job(struct master *m, struct attempt_id id, struct error *e)
{
	struct failure *cause = same_attempt(m->latest.id, id) ? &m->latest : &m->last_abandoned;

	if (cause->text.size == 0 || !same_attempt(cause->id, id))
		return fail(e, FAULT_SYSTEM,
		            "%s was killed, or lost its output, too many times%s%s",
		            task_name(id).text, m->latest.text.size > 0 ? "; last of all, " : "",
		            buffer_string(&m->latest.text));
	add_first_line(cause, m->table);
	buffer_set(&m->ending->report, buffer_bytes(&cause->text));
	return fail(e, FAULT_COMMAND, "%.*s", (int)strcspn(buffer_string(&cause->text), "\n"),
	            buffer_string(&cause->text));
}

static int
carry_out(struct master *m, const struct sched_action *action, struct error *e)
{
	const struct attempt_id id = job_id(m, action->attempt);

	switch (action->kind) {
	case ACTION_START:
		return master_start_attempt(
		    m, (struct running_attempt){id, *action, machine_time()}, e);
	case ACTION_KILL:
		if (m->workers.conns[action->worker]->conn != NULL)
			async_conn_write_line(m->workers.conns[action->worker]->conn, "ss", "kill",
			                      attempt_name(id).text);
		return 0;
	case ACTION_COMMIT:
		return commit(m, id, e);
	case ACTION_DISCARD:
		task_table_discard(m->table, id);
		return 0;
	case ACTION_REVOKE:
		return take_back(m, id, e);
	case ACTION_ABANDON:
		m->last_abandoned.id = id;
		m->last_abandoned.line_at = m->latest.line_at;
		buffer_set(&m->last_abandoned.text, buffer_bytes(&m->latest.text));
		task_table_abandon(m->table, id);
		master_warn(m, "%s", buffer_string(&m->latest.text));
		return master_copy_parts(m, e);
	case ACTION_BLACKLIST:
		pool_slots_blacklist(m, m->workers.conns[action->worker]);
		master_warn(m,
		            "the worker on %s fails far more than the others, and is blacklisted "
		            "until it restarts",
		            SHOW(worker_conn_name(m->workers.conns[action->worker])));
		return 0;
	case ACTION_FINISH:
		if (check_key_fields(m->table, e) < 0)
			return -1;
		m->finished = true;
		return total_left_out(m->table, &m->left_out, e) < 0 ? -1 : master_copy_parts(m, e);
	case ACTION_FAIL:
		break;
	}
	return fail_job(m, id, e);
}

void
master_advance(struct master *m)
{
	struct sched_action action;
	struct error e;

	for (backlog_regulate(m); !m->over && sched_next(m->sched, machine_time(), &action);
	     backlog_regulate(m)) {
		const bool judges = action.kind == ACTION_COMMIT || action.kind == ACTION_DISCARD;

		if (judges && is_clustered(m->plan))
			close_inbox(m, job_id(m, action.attempt));
		master_check(m, carry_out(m, &action, &e), &e);
		if (action.attempt.phase == PHASE_MAP &&
		    (action.kind == ACTION_COMMIT || action.kind == ACTION_REVOKE ||
		     action.kind == ACTION_ABANDON))
			note_output(m, action.attempt.task);
	}
	if (m->over)
		event_base_loopbreak(m->base);
	else
		pool_slots_settle(m);
}
