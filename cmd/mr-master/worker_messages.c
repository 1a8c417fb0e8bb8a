/* worker_messages.c - turn what workers say into events for the scheduler. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"
#include "plan/sizing.h"
#include "segment/segment.h"
#include "state.h"

enum { FETCH_FAILURES_MOST = 3 };

/* Sets line->bad if it is malformed. -1 ends the job. */
typedef int listener(struct master *m, struct worker_conn *w, struct tsv_line *line,
                     struct error *e);

static void
lose_output(struct master *m, uint32_t task)
{
	master_post_event(m,
	                  (struct sched_event){
	                      EVENT_OUTPUT_LOST,
	                      {PHASE_MAP, task, m->table->entries[PHASE_MAP][task].committed_as}});
}

/* The map attempt whose output has that id, if that is still its task's. */
static struct task_entry *
output_named(struct master *m, const char *name, struct attempt_id *id)
{
	struct task_entry *entry;
	bool has_number;

	if (!parse_name(name, id, &has_number) || id->phase != PHASE_MAP ||
	    id->task >= m->table->tasks[PHASE_MAP])
		return NULL;
	entry = task_entry(m->table, *id);
	return entry->committed && same_attempt(entry->commit.id, *id) ? entry : NULL;
}

/* On any machine, a map's segment has its attempt's name. */
static bool
find_lost_output(struct master *m, const char *segment)
{
	const char *file = basename(segment), *ending = strrchr(file, '.');
	struct attempt_id id;
	char *name;

	if (ending == NULL || strcmp(ending, SEGMENT_ENDING) != 0)
		return false;
	name = format_string("%.*s", (int)(ending - file), file);
	if (output_named(m, name, &id) != NULL)
		lose_output(m, id.task);
	free(name);
	return true;
}

/* A reducer has met a bad segment: find its map, and any other whose output has gone too. */
static bool
find_lost_maps(struct master *m, const struct outcome *reducer)
{
	bool found = task_entry(m->table, reducer->id)->list != m->table->list;

	for (struct attempt_id map = {PHASE_MAP}; map.task < m->table->tasks[PHASE_MAP];
	     map.task++) {
		struct paths p;
		bool is_named;

		if (!task_entry(m->table, map)->committed)
			continue;
		p = task_table_committed_paths(m->table, map);
		is_named = strcmp(segment_label(p.output), reducer->segment) == 0;
		paths_free(&p);
		if (is_named || !task_table_checks_out(m->table, map)) {
			lose_output(m, map.task);
			found = true;
		}
	}
	return found;
}

static enum event_kind
note_failure(struct master *m, const struct worker_conn *w, const struct outcome *outcome)
{
	const char *host = w != m->workers.own ? worker_conn_name(w) : NULL;

	describe_failure(&m->latest, m->table, outcome, host);
	if (m->watch->verbose) {
		progress_erase(&m->progress);
		warnx("%s failed%s%s: %s", attempt_name(outcome->id).text,
		      host != NULL ? " on " : "", SHOW(host != NULL ? host : ""), outcome->cause);
	}
	if (outcome->fault != FAULT_SEGMENT || outcome->id.phase != PHASE_REDUCE)
		return EVENT_FAILED;
	return (is_clustered(m->plan) ? find_lost_output(m, outcome->segment)
	                              : find_lost_maps(m, outcome))
	           ? EVENT_INPUT_LOST
	           : EVENT_FAILED;
}

static int
act_on_ending(struct master *m, struct worker_conn *w, const struct outcome *outcome,
              struct error *e)
{
	struct buffer entry = {0};
	int result;

	outcome_write(outcome, &entry);
	if ((result = job_dirs_record(m->table->dirs, buffer_bytes(&entry), e)) == 0) {
		const enum event_kind kind = outcome->kind == ENDED_DONE ? EVENT_SUCCEEDED
		                             : outcome->kind == ENDED_KILLED
		                                 ? EVENT_KILLED
		                                 : note_failure(m, w, outcome);

		m->outcome = outcome;
		m->holder = w != m->workers.own && !task_table_keeps_output(m->table, outcome->id)
		                ? w->number + 1
		                : 0;
		master_post_event(
		    m, (struct sched_event){kind, outcome->id, .digest = outcome->digest,
		                            .fault = outcome->fault, .holder = m->holder});
		master_advance(m);
		m->outcome = NULL;
	}
	buffer_free(&entry);
	return result;
}

static int
receive_ending(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	struct outcome outcome = outcome_read(line);
	struct running_attempt *attempt = worker_conn_attempt(w, outcome.id);
	int result = 0;

	if (!line->bad && attempt != NULL) {
		if (attempt->action.locality != LOCALITY_NONE)
			counters_add(&outcome.counters, OUR_GROUP,
			             counter_name(HOST_LOCAL_MAPS +
			                          (attempt->action.locality - LOCALITY_HOST)),
			             1);
		worker_conn_drop_attempt(w, attempt);
		result = act_on_ending(m, w, &outcome, e);
	}
	counters_free(&outcome.counters);
	return result;
}

static int
receive_progress(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	struct sched_event event = {EVENT_PROGRESS, take_attempt(line)};
	struct running_attempt *attempt = worker_conn_attempt(w, event.attempt);
	struct bytes status;

	(void)e;
	event.fraction = (double)tsv_take_number(line, PROGRESS_WHOLE) / PROGRESS_WHOLE;
	event.size = tsv_take_number(line, UINT64_MAX);
	if ((status = tsv_take_bytes(line)).size > 0)
		buffer_set(&m->progress.status, status);
	if (attempt == NULL)
		return 0;
	attempt->millionths = (uint32_t)(event.fraction * PROGRESS_WHOLE);
	if (line->rest != NULL) {
		counters_free(&attempt->counters);
		counters_read(&attempt->counters, line);
	}
	master_post_event(m, event);
	return 0;
}

static int
receive_hello(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	const bool is_far = w != m->workers.own;

	line->bad |= tsv_take_number(line, UINT32_MAX) != PROTOCOL_VERSION;
	line->bad |= (w->slots = (uint32_t)tsv_take_number(line, MAX_SLOTS)) == 0;
	w->memory = tsv_take_number(line, INT64_MAX);
	if (is_far) {
		w->name = copy_string(tsv_take(line));
		w->dialled = copy_string(tsv_take(line));
	}
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
		const uint64_t its_own = is_far ? tsv_take_number(line, MAX_SLOTS) : 0;

		w->most[phase] =
		    (uint32_t)(its_own > 0 ? its_own : m->plan->resources.phase_slots[phase]);
	}
	if (is_far && line->rest != NULL)
		w->node = (uint32_t)tsv_take_number(line, UINT32_MAX);
	if (line->bad)
		return 0;
	w->host = is_far ? host_number(&m->hosts, w->name) : OWN_HOST;
	w->state = is_far ? WORKER_PREPARING : WORKER_READY;
	if (is_far)
		cluster_answer_hello(m, w);
	else if (!is_clustered(m->plan))
		workers_schedule_on(m, w);
	return is_clustered(m->plan) ? cluster_tend(m, e) : 0;
}

static int
receive_ready(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	w->port = (uint16_t)tsv_take_number(line, UINT16_MAX);
	w->shares_output = tsv_take_number(line, 1);
	if ((line->bad |= w->state != WORKER_PREPARING))
		return 0;
	w->state = WORKER_READY;
	if (m->watch->verbose) {
		progress_erase(&m->progress);
		warnx("a worker on %s has joined, with %" PRIu32 " slots and %" PRIu64 "M",
		      SHOW(worker_conn_name(w)), w->slots, w->memory / MIB);
	}
	return cluster_tend(m, e);
}

static int
receive_unfit(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	(void)e;
	master_warn(m, "the worker on %s cannot work: %s", SHOW(worker_conn_name(w)),
	            SHOW(tsv_take(line)));
	return 0;
}

static int
receive_have(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	const struct attempt_id id = take_attempt(line);
	const uint64_t digest = tsv_take_hex(line);

	(void)e;
	if (!line->bad)
		task_table_find_held(m->table, id, digest, w->number + 1);
	return 0;
}

/* A log that cannot be written is no reason to fail the job. */
static int
receive_log(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	static const char *const endings[] = {LOG_ENDING, DEBUG_ENDING};
	const struct attempt_id id = take_attempt(line);
	const char *ending = endings[tsv_take_choice(line, endings, LENGTH(endings))];
	const struct bytes text = tsv_take_bytes(line);
	struct paths p;
	char *path;
	int fd;

	if (line->bad || worker_conn_attempt(w, id) == NULL)
		return 0;
	p = task_table_paths(m->table, id);
	path = format_string("%s%s", p.work, ending);
	if ((fd = open_file(path, O_WRONLY | O_CREAT | O_APPEND, e)) < 0 ||
	    write_fully(fd, path, text, e) < 0)
		master_warn(m, "%s", e->text);
	close_fd(&fd);
	free(path);
	paths_free(&p);
	return 0;
}

static int
receive_unfetched(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	struct attempt_id id;
	struct task_entry *entry = output_named(m, tsv_take(line), &id);
	const char *cause = tsv_take(line);

	(void)e;
	if (entry == NULL || ++entry->fetch_failures != FETCH_FAILURES_MOST)
		return 0;
	m->latest.id = (struct attempt_id){PHASE_COUNT};
	m->latest.text.size = 0;
	buffer_printf(&m->latest.text, "%s cannot fetch the output of %s: %s",
	              SHOW(worker_conn_name(w)), attempt_name(id).text, SHOW(cause));
	if (m->watch->verbose)
		master_warn(m, "%s", buffer_string(&m->latest.text));
	lose_output(m, id.task);
	return 0;
}

static int
receive_checked(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	struct running_attempt *waiting = worker_conn_attempt(w, take_attempt(line)), attempt;
	const uint64_t dependencies = tsv_take_hex(line);
	const char *objection = tsv_take(line);

	if ((line->bad |= waiting == NULL || !waiting->awaits_check))
		return 0;
	takeover_judge(&m->table->takeover, dependencies, objection);
	attempt = *waiting;
	worker_conn_drop_attempt(w, waiting);
	return master_start_attempt(m, attempt, e);
}

static int
receive_piece(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	line->bad |= w != m->cluster.asked || line->rest == NULL;
	return line->bad ? 0 : splitter_relay(&m->splitter, line->rest, e);
}

static int
receive_split(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	const char *fault = tsv_take(line), *cause = tsv_take(line);

	if ((line->bad |= w != m->cluster.asked))
		return 0;
	m->cluster.asked = NULL;
	if (strcmp(fault, "-") != 0)
		return fail(e, fault_named(fault), "on %s: %s", SHOW(worker_conn_name(w)),
		            SHOW(cause));
	splitter_end_relay(&m->splitter);
	return cluster_tend(m, e);
}

int
master_receive(struct master *m, struct worker_conn *w, struct tsv_line *line, struct error *e)
{
	static const char *const verbs[] = {"hello", "progress", "ended",  "ready",
	                                    "unfit", "have",     "log",    "unfetched",
	                                    "piece", "split",    "checked"};
	static listener *const listeners[] = {receive_hello, receive_progress,  receive_ending,
	                                      receive_ready, receive_unfit,     receive_have,
	                                      receive_log,   receive_unfetched, receive_piece,
	                                      receive_split, receive_checked};
	const char *verb = tsv_take(line);
	const size_t chosen = find_choice(verb, verbs, LENGTH(verbs));
	int result = 0;

	if (chosen == LENGTH(verbs))
		return 0;
	if (!(line->bad |= (listeners[chosen] == receive_hello) != (w->state == WORKER_NEW)))
		result = listeners[chosen](m, w, line, e);
	if (!line->bad)
		return result;
	fail(e, FAULT_SYSTEM, "%ssent a malformed \"%s\": is it of another release?",
	     w == m->workers.own ? "mr-worker " : "", SHOW(verb));
	return MALFORMED_MESSAGE;
}
