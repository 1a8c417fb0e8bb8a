/* news.c - turn what the worker says into events for the scheduler. */
#include "state.h"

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
			master_tell(m, (struct sched_event){
			                   EVENT_OUTPUT_LOST,
			                   {PHASE_MAP, map.task,
			                    m->ledger->entries[PHASE_MAP][map.task].committed_as}});
			found = true;
		}
	}
	return found;
}

static enum event_kind
note_failure(struct master *m, const struct outcome *outcome)
{
	describe_failure(&m->latest, m->ledger, outcome);
	if (m->options->verbose) {
		progress_erase(&m->progress);
		fprintf(stderr, "mr-master: %s failed: %s\n", attempt_name(outcome->id).text,
		        outcome->cause);
	}
	return outcome->fault == FAULT_SEGMENT && outcome->id.phase == PHASE_REDUCE &&
	               find_lost_maps(m, outcome)
	           ? EVENT_INPUT_LOST
	           : EVENT_FAILED;
}

static int
hear_ending(struct master *m, struct words *line, struct error *e)
{
	struct outcome outcome = outcome_read(line);
	struct buffer entry = {0};
	int result;

	outcome_write(&outcome, &entry);
	result = line->bad ? -1 : place_record(m->ledger->place, buffer_bytes(&entry), e);
	if (result == 0) {
		const enum event_kind kind = outcome.kind == ENDED_DONE ? EVENT_SUCCEEDED
		                             : outcome.kind == ENDED_KILLED
		                                 ? EVENT_KILLED
		                                 : note_failure(m, &outcome);

		m->outcome = &outcome;
		master_tell(m, (struct sched_event){kind, outcome.id, .digest = outcome.digest,
		                                    .fault = outcome.fault});
		master_advance(m);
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
	master_tell(m, event);
}

int
master_hear(struct master *m, struct words *line, struct error *e)
{
	const char *verb = words_take(line);
	int result = 0;

	m->worker.silent_ticks = 0;
	if (strcmp(verb, "hello") == 0) {
		line->bad |= words_take_number(line, UINT32_MAX) != PROTOCOL_VERSION;
		m->worker.slots = (uint32_t)words_take_number(line, UINT32_MAX);
		master_tell(m, (struct sched_event){EVENT_WORKER_JOINED, .worker = m->worker.number,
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
