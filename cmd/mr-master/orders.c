/* orders.c - carry out the scheduler's orders. */
#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "job/output.h"
#include "job/task_limit.h"
#include "key_check.h"
#include "shares.h"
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
	id.number += ledger_entry(m->ledger, id)->first_attempt;
	return id;
}

void
master_tell(struct master *m, struct sched_event event)
{
	if (event.kind >= EVENT_PROGRESS)
		event.attempt.number -= ledger_entry(m->ledger, event.attempt)->first_attempt;
	sched_tell(m->sched, &event, machine_time());
}

static void
queue_parts(struct master *m, struct attempt_id task)
{
	const struct assignment a = {task, .partitions = m->ledger->partitions,
	                             .parts = m->ledger->parts_per_task};
	struct paths p = ledger_committed_paths(m->ledger, task);

	if (ledger_shares_task(m->ledger, task)) {
		char *side_files = format_string("%s" SIDE_FILES, p.results);

		for (uint32_t i = 0; i < partition_count(&a); i++)
			strings_adopt(
			    &m->emitter->parts,
			    part_path(side_files, first_partition(&a) + i, m->options->packing));
		free(side_files);
	} else {
		strings_add(&m->emitter->parts, p.output);
	}
	paths_free(&p);
}

/* Until the end, a reducer may have to run again; a map with no reducers never does. */
static int
queue_ready_parts(struct master *m, struct error *e)
{
	struct attempt_id task = {ledger_last_phase(m->ledger), m->emitted};

	for (; task.task < m->ledger->tasks[task.phase]; m->emitted = ++task.task) {
		const struct ledger_entry *entry = ledger_entry(m->ledger, task);

		if (!m->finished &&
		    (task.phase == PHASE_REDUCE || !(entry->committed || entry->abandoned)))
			break;
		if (!entry->committed)
			continue;
		if (ledger_verify(m->ledger, task, e) < 0) {
			strings_free(&m->emitter->parts);
			return -1;
		}
		queue_parts(m, task);
		backlog_queue(m, task);
	}
	return 0;
}

int
master_emit(struct master *m, struct error *e)
{
	if (m->emitter != NULL && m->emitter->busy)
		return 0;
	if (m->emitter != NULL && queue_ready_parts(m, e) < 0)
		return -1;
	if (m->emitter == NULL || m->emitter->parts.count == 0) {
		m->over |= m->finished;
		return 0;
	}
	progress_erase(&m->progress);
	m->progress.wanted &= !isatty(STDOUT_FILENO);
	return emitter_start(m->emitter, e);
}

static int
assign(struct master *m, struct member *w, struct assignment *a, struct error *e)
{
	struct buffer line = {0};
	int result = is_clustered(m->options) ? prepare_errand(m, w, a, e) : 0;
	size_t size;

	assignment_write(a, &line);
	size = line.size;
	words_add(&line, "ssu", "started", attempt_name(a->id).text, calendar_milliseconds());
	/* Journalled first, so that no later run can give the same name to another attempt. */
	if (result == 0 && (result = place_record(m->ledger->place, buffer_bytes(&line), e)) == 0)
		link_send(w->link, bytes_head(buffer_bytes(&line), size));
	buffer_free(&line);
	return result;
}

int
master_begin_errand(struct master *m, struct errand errand, struct error *e)
{
	const struct sched_order *order = &errand.order;
	struct member *w = m->crew.members[order->worker];
	const uint64_t memory = w == m->crew.own ? attempts_memory(m->options, !m->input_ended) -
	                                               (uint64_t)m->maps_added * TASK_MEMORY
	                                         : w->memory;
	struct ledger_entry *entry = ledger_entry(m->ledger, errand.id);
	struct buffer to_check = {0};
	struct paths p;
	int result;

	/* The end of the job would check this too, but only after the reducers' work. */
	if (errand.id.phase == PHASE_REDUCE && errand.id.task == 0 && m->input_ended &&
	    check_key_fields(m->ledger, e) < 0)
		return -1;
	/* An output is of no use while its holder does not serve it. */
	if (entry->offered && entry->holder > 0 &&
	    m->crew.members[entry->holder - 1]->state < MEMBER_READY)
		entry->holder = 0;
	result = ledger_prepare(m->ledger, errand.id, e) < 0
	             ? -1
	             : ledger_adopt(m->ledger, errand.id, w == m->crew.own, &to_check, e);
	if (result == ADOPT_AFTER_CHECK)
		link_say(w->link, "ssb", "check", attempt_name(errand.id).text,
		         buffer_bytes(&to_check));
	buffer_free(&to_check);
	if (result < 0 || result == ADOPT_DONE) {
		master_tell(m, (struct sched_event){EVENT_ADOPTED, errand.id,
		                                    .digest = entry->commit.digest,
		                                    .holder = entry->holder});
		return result;
	}
	errand.awaits_check = result == ADOPT_AFTER_CHECK;
	APPEND(w->errands, w->errand_count, errand);
	if (errand.awaits_check)
		return 0;
	p = ledger_paths(m->ledger, errand.id);
	result =
	    assign(m, w,
	           &(struct assignment){
	               errand.id, order->wide ? memory : memory / w->slots * order->slots,
	               order->slots, m->ledger->partitions, entry->size, entry->packed,
	               order->skipping, p.input, p.output, p.results, p.work,
	               .parts = errand.id.phase == PHASE_REDUCE ? m->ledger->parts_per_task : 0},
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

	if (!m->options->quiet && access(log, F_OK) == 0) {
		progress_erase(&m->progress);
		if (send_file(log, STDERR_FILENO, "standard error", &ignored) < 0)
			m->progress.wanted = false;
	}
	free(log);
}

static int
commit(struct master *m, struct attempt_id id, struct error *e)
{
	const bool adopted = ledger_entry(m->ledger, id)->committed;
	struct paths p;
	char *side_files;
	int result;

	if (!adopted && ledger_commit(m->ledger, m->outcome, m->holder, e) < 0)
		return -1;
	p = ledger_committed_paths(m->ledger, id);
	side_files = format_string("%s" SIDE_FILES, p.results);
	if (!adopted)
		pass_on_log(m, &p);
	if ((m->emitter != NULL || m->options->prints) && !ledger_shares_task(m->ledger, id) &&
	    access(side_files, F_OK) == 0)
		result = fail(e, FAULT_DATA,
		              "%s wrote files in MR_OUTPUT_DIR, which standard output has no place "
		              "for: give -o",
		              task_name(id).text);
	else
		result = count_left_out(&m->left_out, &ledger_entry(m->ledger, id)->commit,
		                        m->options, e);
	backlog_add(m, id);
	if (m->options->reducers == 0 && !m->options->keep)
		splitter_release(&m->splitter, id.task);
	free(side_files);
	paths_free(&p);
	return result < 0 ? -1 : master_emit(m, e);
}

static int
take_back(struct master *m, struct attempt_id task, struct error *e)
{
	const struct commit *commit = &ledger_entry(m->ledger, task)->commit;

	m->left_out.records -= commit->skipped_records;
	m->left_out.files -= commit->skipped_files;
	return ledger_revoke(m->ledger, task, e);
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
	add_first_line(cause, m->ledger);
	buffer_set(&m->ending->report, buffer_bytes(&cause->text));
	return fail(e, FAULT_COMMAND, "%.*s", (int)strcspn(buffer_string(&cause->text), "\n"),
	            buffer_string(&cause->text));
}

static int
carry_out(struct master *m, const struct sched_order *order, struct error *e)
{
	const struct attempt_id id = job_id(m, order->attempt);

	switch (order->kind) {
	case ORDER_START:
		return master_begin_errand(m, (struct errand){id, *order, machine_time()}, e);
	case ORDER_KILL:
		if (m->crew.members[order->worker]->link != NULL)
			link_say(m->crew.members[order->worker]->link, "ss", "kill",
			         attempt_name(id).text);
		return 0;
	case ORDER_COMMIT:
		return commit(m, id, e);
	case ORDER_DISCARD:
		ledger_discard(m->ledger, id);
		return 0;
	case ORDER_REVOKE:
		return take_back(m, id, e);
	case ORDER_ABANDON:
		m->last_abandoned.id = id;
		m->last_abandoned.line_at = m->latest.line_at;
		buffer_set(&m->last_abandoned.text, buffer_bytes(&m->latest.text));
		ledger_abandon(m->ledger, id);
		master_warn(m, "%s", buffer_string(&m->latest.text));
		return master_emit(m, e);
	case ORDER_BAR:
		lease_shun(m, m->crew.members[order->worker]);
		master_warn(m,
		            "the worker on %s fails far more than the others, and is blacklisted "
		            "until it restarts",
		            SHOW(member_name(m->crew.members[order->worker])));
		return 0;
	case ORDER_FINISH:
		if (check_key_fields(m->ledger, e) < 0)
			return -1;
		m->finished = true;
		return total_left_out(m->ledger, &m->left_out, e) < 0 ? -1 : master_emit(m, e);
	case ORDER_FAIL:
		break;
	}
	return fail_job(m, id, e);
}

void
master_advance(struct master *m)
{
	struct sched_order order;
	struct error e;

	for (backlog_regulate(m); !m->over && sched_next(m->sched, machine_time(), &order);
	     backlog_regulate(m)) {
		const bool judges = order.kind == ORDER_COMMIT || order.kind == ORDER_DISCARD;

		if (judges && is_clustered(m->options))
			close_inbox(m, job_id(m, order.attempt));
		master_check(m, carry_out(m, &order, &e), &e);
		if (order.attempt.phase == PHASE_MAP &&
		    (order.kind == ORDER_COMMIT || order.kind == ORDER_REVOKE ||
		     order.kind == ORDER_ABANDON))
			note_output(m, order.attempt.task);
	}
	if (m->over)
		event_base_loopbreak(m->base);
	else
		lease_settle(m);
}
