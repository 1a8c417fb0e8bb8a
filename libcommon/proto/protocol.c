#include "proto/protocol.h"

#include <inttypes.h>

const char *const ending_names[ENDING_COUNT] = {
    [ENDED_DONE] = "done", [ENDED_FAILED] = "failed", [ENDED_KILLED] = "killed"};

struct name
task_name(struct attempt_id id)
{
	struct name name;

	snprintf(name.text, sizeof name.text, "%s-%05" PRIu32, phase_name(id.phase), id.task);
	return name;
}

struct name
attempt_name(struct attempt_id id)
{
	struct name name = task_name(id);
	size_t used = strlen(name.text);

	snprintf(name.text + used, sizeof name.text - used, ".%" PRIu32, id.number);
	return name;
}

bool
parse_name(const char *text, struct attempt_id *id, bool *has_number)
{
	uint64_t task, number = 0;

	*id = (struct attempt_id){text[0] == 'r' ? PHASE_REDUCE : PHASE_MAP};
	if (!starts_with(text, phase_name(id->phase)))
		return false;
	text += strlen(phase_name(id->phase));
	if (*text++ != '-' || !take_number(&text, &task) || task >= MAX_TASKS)
		return false;
	*has_number = *text != '\0';
	if (*has_number && (*text != '.' || !parse_number(text + 1, 0, INT32_MAX, &number)))
		return false;
	id->task = (uint32_t)task;
	id->number = (uint32_t)number;
	return true;
}

struct attempt_id
take_attempt(struct tsv_line *line)
{
	struct attempt_id id;
	bool has_number = false;

	line->bad |= !parse_name(tsv_take(line), &id, &has_number) || !has_number;
	return id;
}

void
assignment_write(const struct assignment *a, struct buffer *to)
{
	const char *host = a->host != NULL ? a->host : "";

	tsv_add(to, "ssuuuuuussss+", "run", attempt_name(a->id).text, a->memory, (uint64_t)a->slots,
	        (uint64_t)a->partitions, a->size, (uint64_t)a->packed, (uint64_t)a->skipping,
	        a->input, a->output, a->results, a->work);
	tsv_add(to,
	        a->parts > 1    ? "suu"
	        : *host != '\0' ? "su"
	                        : "",
	        host, (uint64_t)a->direct, (uint64_t)a->parts);
}

struct assignment
assignment_read(struct tsv_line *line)
{
	struct assignment a = {take_attempt(line)};

	a.memory = tsv_take_number(line, INT64_MAX);
	a.slots = (uint32_t)tsv_take_number(line, UINT32_MAX);
	a.partitions = (uint32_t)tsv_take_number(line, MAX_PARTITIONS);
	a.size = tsv_take_number(line, INT64_MAX);
	a.packed = tsv_take_number(line, 1);
	a.skipping = tsv_take_number(line, 1);
	a.input = tsv_take(line);
	a.output = tsv_take(line);
	a.results = tsv_take(line);
	a.work = tsv_take(line);
	a.host = line->rest != NULL ? tsv_take(line) : "";
	a.direct = (line->rest != NULL && tsv_take_number(line, 1)) || *a.host == '\0';
	a.parts = line->rest != NULL ? (uint32_t)tsv_take_number(line, MAX_PARTITIONS) : 0;
	return a;
}

const char *
ending_name(enum ending_kind kind)
{
	return ending_names[kind];
}

void
outcome_write(const struct outcome *o, struct buffer *to)
{
	tsv_add(to, "ssssssuuux+", "ended", attempt_name(o->id).text, ending_names[o->kind],
	        o->kind == ENDED_FAILED ? fault_name(o->fault) : "-", o->cause, o->status,
	        o->milliseconds, o->cpu_milliseconds, o->peak_bytes, o->digest);
	if (o->segment != NULL && *o->segment != '\0')
		tsv_add(to, "ss+", "segment", o->segment);
	counters_write(&o->counters, to);
	tsv_add(to, "");
}

struct outcome
outcome_read(struct tsv_line *line)
{
	struct outcome o = {take_attempt(line)};

	o.kind = (enum ending_kind)tsv_take_choice(line, ending_names, LENGTH(ending_names));
	o.fault = fault_named(tsv_take(line));
	o.cause = tsv_take(line);
	o.status = tsv_take(line);
	o.milliseconds = tsv_take_number(line, UINT64_MAX);
	o.cpu_milliseconds = tsv_take_number(line, UINT64_MAX);
	o.peak_bytes = tsv_take_number(line, UINT64_MAX);
	o.digest = tsv_take_hex(line);
	o.segment = "";
	if (line->rest != NULL && starts_with(line->rest, "segment\t")) {
		tsv_take(line);
		o.segment = tsv_take(line);
	}
	counters_read(&o.counters, line);
	return o;
}
