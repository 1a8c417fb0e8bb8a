#include "master.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "emitter.h"
#include "local_worker.h"
#include "progress.h"
#include "report.h"
#include "shares.h"
#include "splitter.h"

enum { TICK_MILLISECONDS = 100, FALSE_STARTS_MOST = 8, AUTO_REDUCERS_MOST = 1000 };
#define AUTO_PARTITION_SIZE (128 * MIB)

struct master {
	const struct options *options;
	struct ledger *ledger;
	struct event_base *base;
	struct sched *sched;
	struct splitter splitter;
	struct local_worker worker;
	struct progress progress;
	uint64_t slots;
	uint32_t maps_added;
	bool input_ended;

	const struct outcome *outcome; /* the one that the scheduler is being told of */
	struct failure latest, last_abandoned;
	struct left_out left_out;

	struct emitter *emitter; /* NULL unless the output is standard output */
	uint32_t emitted;
	bool finished; /* every task has */

	bool over;
	int result;
	struct error *error;
	struct ending_of_job *ending;
};

/* Stop the loop if a step has failed. Only the first failure is the job's. */
static void
check(struct master *m, int result, const struct error *e)
{
	if (result >= 0 || m->over)
		return;
	*m->error = *e;
	m->result = -1;
	m->over = true;
}

/* The scheduler counts attempts from 0, and a resumed job from where its last run stopped. */
static struct attempt_id
job_id(struct master *m, struct attempt_id id)
{
	id.number += ledger_entry(m->ledger, id)->first_attempt;
	return id;
}

static void
tell(struct master *m, struct sched_event event)
{
	if (event.kind >= EVENT_PROGRESS)
		event.attempt.number -= ledger_entry(m->ledger, event.attempt)->first_attempt;
	sched_tell(m->sched, &event, machine_time());
}

/* Until the end, a reducer may have to run again; a map with no reducers never does. */
static int
emit_ready_parts(struct master *m, struct error *e)
{
	struct attempt_id task = {ledger_last_phase(m->ledger), m->emitted};

	if (m->emitter != NULL && m->emitter->busy)
		return 0;
	for (; m->emitter != NULL && task.task < m->ledger->tasks[task.phase];
	     m->emitted = ++task.task) {
		struct paths p;

		if (!m->finished &&
		    (task.phase == PHASE_REDUCE || !ledger_entry(m->ledger, task)->committed))
			break;
		if (!ledger_entry(m->ledger, task)->committed)
			continue;
		p = ledger_committed_paths(m->ledger, task);
		strings_add(&m->emitter->parts, p.output);
		paths_free(&p);
	}
	if (m->emitter == NULL || m->emitter->parts.count == 0) {
		m->over |= m->finished;
		return 0;
	}
	progress_erase(&m->progress);
	m->progress.wanted &= !isatty(STDOUT_FILENO);
	return emitter_start(m->emitter, e);
}

static int
start_attempt(struct master *m, const struct sched_order *order, struct error *e)
{
	const struct attempt_id id = job_id(m, order->attempt);
	const struct ledger_entry *entry;
	struct buffer line = {0};
	struct paths p;
	int result = ledger_prepare(m->ledger, id, e) < 0 ? -1 : ledger_adopt(m->ledger, id, e);

	entry = ledger_entry(m->ledger, id);
	if (result != 0) {
		tell(m, (struct sched_event){EVENT_ADOPTED, id, .digest = entry->commit.digest});
		return result;
	}
	p = ledger_paths(m->ledger, id);
	assignment_write(
	    &(struct assignment){
	        id, attempts_memory(m->options, !m->input_ended) / m->worker.slots * order->slots,
	        order->slots, m->ledger->partitions, entry->size, entry->packed, order->skipping,
	        p.input, p.output, p.results, p.work},
	    &line);
	/* Journalled first, so that no later run can give the same name to another attempt. */
	if ((result = place_record(m->ledger->place, buffer_bytes(&line), e)) == 0)
		link_send(m->worker.link, buffer_bytes(&line));
	buffer_free(&line);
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

	if (!adopted && ledger_commit(m->ledger, m->outcome, e) < 0)
		return -1;
	p = ledger_committed_paths(m->ledger, id);
	side_files = format_string("%s" SIDE_FILES, p.results);
	if (!adopted)
		pass_on_log(m, &p);
	if (m->emitter != NULL && access(side_files, F_OK) == 0)
		result = fail(e, FAULT_DATA,
		              "%s wrote files in MR_OUTPUT_DIR, which standard output has no place "
		              "for: give -o",
		              task_name(id).text);
	else
		result = count_left_out(&m->left_out, &ledger_entry(m->ledger, id)->commit,
		                        m->options, e);
	if (m->options->reducers == 0 && !m->options->keep)
		splitter_release(&m->splitter, id.task);
	free(side_files);
	paths_free(&p);
	return result < 0 ? -1 : emit_ready_parts(m, e);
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
	buffer_set(&m->ending->report, buffer_bytes(&cause->text));
	return fail(e, FAULT_COMMAND, "%.*s", (int)strcspn(buffer_string(&cause->text), "\n"),
	            buffer_string(&cause->text));
}

static int
carry_out(struct master *m, const struct sched_order *order, struct error *e)
{
	const struct attempt_id id = job_id(m, order->attempt);
	struct buffer line = {0};

	switch (order->kind) {
	case ORDER_START:
		return start_attempt(m, order, e);
	case ORDER_KILL:
		words_add(&line, "ss", "kill", attempt_name(id).text);
		link_send(m->worker.link, buffer_bytes(&line));
		buffer_free(&line);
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
		buffer_set(&m->last_abandoned.text, buffer_bytes(&m->latest.text));
		progress_erase(&m->progress);
		fprintf(stderr, "mr-master: warning: %s\n", buffer_string(&m->latest.text));
		return 0;
	case ORDER_FINISH:
		m->finished = true;
		return total_left_out(m->ledger, &m->left_out, e) < 0 ? -1 : emit_ready_parts(m, e);
	case ORDER_FAIL:
		break;
	}
	return fail_job(m, id, e);
}

/* Every callback ends here. */
static void
advance(struct master *m)
{
	struct sched_order order;
	struct error e;

	while (!m->over && sched_next(m->sched, machine_time(), &order))
		check(m, carry_out(m, &order, &e), &e);
	if (m->over)
		event_base_loopbreak(m->base);
}

static void
on_pieces(void *master)
{
	struct master *m = master;
	struct ledger *l = m->ledger;
	const bool is_auto = m->options->reducers == REDUCERS_AUTO;

	check(m, m->splitter.result, &m->splitter.error);
	/* A map must know the number of partitions. */
	if (is_auto && !m->splitter.ended)
		return;
	if (is_auto)
		l->partitions = (uint32_t)MIN(m->splitter.total_size / AUTO_PARTITION_SIZE + 1,
		                              AUTO_REDUCERS_MOST);
	for (; m->maps_added < l->tasks[PHASE_MAP]; m->maps_added++)
		tell(m, (struct sched_event){EVENT_MAP_ADDED,
		                             .size = l->entries[PHASE_MAP][m->maps_added].size});
	if ((m->input_ended = m->splitter.ended)) {
		l->tasks[PHASE_REDUCE] = m->options->reducers > 0 ? l->partitions : 0;
		tell(m, (struct sched_event){EVENT_INPUT_ENDED, .count = l->tasks[PHASE_REDUCE]});
	}
	advance(m);
}

/* A reducer has met a bad segment: find its map, and any other whose output has gone too. */
static bool
find_lost_maps(struct master *m, const struct outcome *reducer)
{
	bool found = ledger_entry(m->ledger, reducer->id)->list != m->ledger->list;

	for (struct attempt_id map = {PHASE_MAP}; map.task < m->ledger->tasks[PHASE_MAP];
	     map.task++) {
		struct paths p;
		struct shown name;

		if (!ledger_entry(m->ledger, map)->committed)
			continue;
		p = ledger_committed_paths(m->ledger, map);
		name = show(bytes_of(p.output));
		paths_free(&p);
		if ((bytes_start_with(bytes_of(reducer->cause), bytes_of(name.text)) &&
		     reducer->cause[strlen(name.text)] == ':') ||
		    !ledger_checks_out(m->ledger, map)) {
			tell(m, (struct sched_event){
			            EVENT_OUTPUT_LOST,
			            {PHASE_MAP, map.task,
			             m->ledger->entries[PHASE_MAP][map.task].committed_as}});
			found = true;
		}
	}
	return found;
}

static int
hear_ending(struct master *m, struct words *line, struct error *e)
{
	static const enum event_kind events[] = {[ENDED_DONE] = EVENT_SUCCEEDED,
	                                         [ENDED_FAILED] = EVENT_FAILED,
	                                         [ENDED_KILLED] = EVENT_KILLED};
	struct outcome outcome = outcome_read(line);
	struct sched_event event = {events[outcome.kind], outcome.id, .digest = outcome.digest,
	                            .fault = outcome.fault};
	struct buffer entry = {0};
	int result;

	outcome_write(&outcome, &entry);
	result = line->bad ? 0 : place_record(m->ledger->place, buffer_bytes(&entry), e);
	if (result == 0 && !line->bad) {
		if (outcome.kind == ENDED_FAILED) {
			describe_failure(&m->latest, m->ledger, &outcome);
			if (outcome.fault == FAULT_SEGMENT && outcome.id.phase == PHASE_REDUCE &&
			    find_lost_maps(m, &outcome))
				event.kind = EVENT_INPUT_LOST;
		}
		if (outcome.kind == ENDED_FAILED && m->options->verbose) {
			progress_erase(&m->progress);
			fprintf(stderr, "mr-master: %s failed: %s\n", attempt_name(outcome.id).text,
			        outcome.cause);
		}
		m->outcome = &outcome;
		tell(m, event);
		advance(m);
		m->outcome = NULL;
	}
	buffer_free(&entry);
	counters_free(&outcome.counters);
	return result;
}

static void
hear_progress(struct master *m, struct words *line)
{
	struct sched_event event = {EVENT_PROGRESS, take_attempt(line)};
	struct bytes status;

	event.fraction = (double)words_take_number(line, PROGRESS_WHOLE) / PROGRESS_WHOLE;
	event.size = words_take_number(line, UINT64_MAX);
	if ((status = words_take_bytes(line)).size > 0)
		buffer_set(&m->progress.status, status);
	tell(m, event);
}

static line_handler on_worker;

static int
replace_worker(struct master *m, struct error *e)
{
	struct local_worker *w = &m->worker;

	if (w->link != NULL) {
		child_end(&w->pid);
		local_worker_stop(w);
		tell(m, (struct sched_event){EVENT_WORKER_LOST, .worker = w->number++});
		w->false_starts = w->slots > 0 ? 0 : w->false_starts + 1;
	}
	if (w->false_starts == FALSE_STARTS_MOST)
		return fail(e, FAULT_SYSTEM, "mr-worker does not start");
	return local_worker_start(w, m->ledger->place, m->slots, m->base, on_worker, m, e);
}

static int
hear(struct master *m, struct words *line, struct error *e)
{
	const char *verb = words_take(line);
	int result = 0;

	m->worker.silent_ticks = 0;
	if (strcmp(verb, "hello") == 0) {
		line->bad |= words_take_number(line, UINT32_MAX) != PROTOCOL_VERSION;
		m->worker.slots = (uint32_t)words_take_number(line, UINT32_MAX);
		tell(m, (struct sched_event){EVENT_WORKER_JOINED, .worker = m->worker.number,
		                             .count = m->worker.slots});
	} else if (strcmp(verb, "progress") == 0) {
		hear_progress(m, line);
	} else if (strcmp(verb, "ended") == 0) {
		result = hear_ending(m, line, e);
	}
	return line->bad ? fail(e, FAULT_SYSTEM,
	                        "mr-worker sent a malformed \"%s\": is it of another release?",
	                        SHOW(verb))
	                 : result;
}

static void
on_worker(struct words *line, void *master)
{
	struct master *m = master;
	struct error e;

	if (!m->over)
		check(m, line != NULL ? hear(m, line, &e) : replace_worker(m, &e), &e);
	advance(m);
}

static void
on_tick(evutil_socket_t fd, short what, void *master)
{
	struct master *m = master;
	const double patience = m->options->worker_timeout * 1000;

	(void)fd, (void)what;
	if (patience > 0 &&
	    (double)++m->worker.silent_ticks * TICK_MILLISECONDS > MAX(patience, 1000))
		on_worker(NULL, m);
	if (!m->finished)
		progress_draw(&m->progress, m->sched, m->splitter.total_size, m->input_ended);
	advance(m);
}

static void
on_signal(evutil_socket_t fd, short what, void *master)
{
	struct master *m = master;
	struct error e;

	(void)what;
	for (int caught; (caught = next_signal(fd)) != 0;)
		if (caught != SIGCHLD)
			m->ending->caught = caught;
	if (m->ending->caught != 0)
		check(m, fail(&e, FAULT_SYSTEM, "interrupted"), &e);
	advance(m);
}

static void
on_emitted(evutil_socket_t fd, short what, void *master)
{
	struct master *m = master;
	struct error e;

	(void)fd, (void)what;
	check(m,
	      emitter_await(m->emitter, &e) < 0 || (!m->over && emit_ready_parts(m, &e) < 0) ? -1
	                                                                                     : 0,
	      &e);
	advance(m);
}

static void
loop(struct master *m, int signals)
{
	const struct timeval tick = {0, (suseconds_t)TICK_MILLISECONDS * 1000};
	struct event *events[] = {event_new(m->base, -1, EV_PERSIST, on_tick, m),
	                          event_new(m->base, signals, EV_READ | EV_PERSIST, on_signal, m),
	                          event_new(m->base, m->emitter != NULL ? m->emitter->done : -1,
	                                    EV_READ | EV_PERSIST, on_emitted, m)};
	struct error e;

	for (size_t i = 0; i < LENGTH(events) - (m->emitter == NULL); i++)
		event_add(events[i], i == 0 ? &tick : NULL);
	check(m,
	      splitter_start(&m->splitter, m->base, m->slots, &e) < 0 ? -1 : replace_worker(m, &e),
	      &e);
	if (!m->over)
		event_base_dispatch(m->base);
	progress_erase(&m->progress);
	splitter_stop(&m->splitter);
	local_worker_stop(&m->worker);
	/* A part that has been begun is finished, so that standard output does not end mid-line. */
	event_del(events[0]);
	on_signal(signals, EV_READ, m);
	while (m->emitter != NULL && m->emitter->busy && m->ending->caught == 0)
		event_base_loop(m->base, EVLOOP_ONCE);
	for (size_t i = 0; i < LENGTH(events); i++)
		event_free(events[i]);
}

int
master_run(struct ledger *ledger, int signals, struct ending_of_job *ending, struct error *e)
{
	/* Static, since after a signal its thread may be blocked until the process ends. */
	static struct emitter emitter;
	const struct options *o = ledger->options;
	const struct sched_policy policy = {
	    (uint32_t)o->attempts,
	    {o->speculation[PHASE_MAP], o->speculation[PHASE_REDUCE]},
	    {o->max_failed[PHASE_MAP], o->max_failed[PHASE_REDUCE]},
	    o->skip_bad > 0};
	struct master m = {o,
	                   ledger,
	                   .splitter = {ledger, on_pieces, &m},
	                   .progress = progress_for(o),
	                   .slots = job_slots(o),
	                   .emitter = o->output == NULL ? &emitter : NULL,
	                   .error = e,
	                   .ending = ending};

	if (m.emitter != NULL &&
	    emitter_open(&emitter, !o->keep && (o->reuse == NULL || o->reducers > 0), e) < 0)
		return -1;
	if ((m.base = event_base_new()) == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	m.sched = sched_new(&policy);
	loop(&m, signals);
	sched_free(m.sched);
	event_base_free(m.base);
	buffer_free(&m.latest.text);
	buffer_free(&m.last_abandoned.text);
	buffer_free(&m.progress.status);
	return m.result;
}
