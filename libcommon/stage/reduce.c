/* reduce.c - run the user's reducer over the last merge: once, or once for each key. */
#include <stdlib.h>

#include "base/memory.h"
#include "key/field.h"
#include "os/machine.h"
#include "sort/slices.h"
#include "stage/bisect.h"
#include "stage/parts.h"
#include "stage/segments.h"

/* Linux starts no program with a longer variable. */
enum { VARIABLE_MOST = 128 * 1024 - 64 };
/* If the first so many keys all fail, the fault is the reducer's. */
enum { FIRST_KEYS = 16 };

struct reducer {
	const struct stage *stage;
	struct command command;
	struct line_feed *lines;
	struct output *out;
	struct skipped skipped;
	uint64_t keys; /* that have had a process of their own */
};

/* A key's note is how many lines it has, and then its label. */
static int
list_key(struct skipped *s, struct bytes note, struct bytes start, struct error *e)
{
	(void)start;
	return skip_key(s, bytes_after(note, sizeof(uint64_t)), load64(note.data), e);
}

static int
save_key(struct bisection *b, struct line_feed *lines, struct error *e)
{
	const uint64_t before = lines->stats->counters[REDUCE_INPUT_RECORDS];
	struct buffer note = {0};
	struct bytes chunk;
	int got;

	while ((got = lines->stream.next(&lines->stream, &chunk, e)) > 0)
		if (bisection_add(b, chunk, e) < 0)
			return -1;
	store64(buffer_reserve(&note, sizeof(uint64_t)),
	        lines->stats->counters[REDUCE_INPUT_RECORDS] - before);
	note.size = sizeof(uint64_t);
	buffer_add(&note, buffer_bytes(&lines->run.label));
	if (got == 0)
		got = bisection_end_unit(b, buffer_bytes(&note), e);
	buffer_free(&note);
	return got;
}

/* Run the command over the key that has been begun or, without --per-key, over all keys. */
static int
reduce(struct reducer *r, struct error *e)
{
	const struct stage *s = r->stage;
	struct bisection b = {&r->command, s->scratch->items[0], &r->skipped, list_key,
	                      s->skipped != NULL && !s->plan->commands.per_key};
	int got;

	if (s->skip_bad == 0)
		return sink_filter(&r->out->sink, &r->command, &r->lines->stream, e);
	if ((got = bisection_open(&b, e)) == 0 && s->plan->commands.per_key)
		got = save_key(&b, r->lines, e);
	while (got == 0 && !s->plan->commands.per_key && (got = line_feed_begin(r->lines, e)) > 0)
		got = save_key(&b, r->lines, e);
	if (got == 0)
		got = bisection_run(&b, s->plan->commands.per_key, &r->out->sink, e);
	bisection_free(&b);
	return got;
}

static int
reduce_key(struct reducer *r, struct error *e)
{
	struct strings settings = {0};
	struct buffer key = {0};
	int result;

	add_key_name(r->lines->spec, buffer_bytes(&r->lines->run.label), &key);
	if (key.size > VARIABLE_MOST || strlen(buffer_string(&key)) != key.size) {
		result = fail(e, FAULT_DATA, "MR_KEY cannot hold a NUL, or more than %d bytes",
		              VARIABLE_MOST);
	} else {
		strings_adopt(&settings, format_string("MR_KEY=%s", key.data));
		r->command.settings = &settings;
		result = output_fix_key(r->out, buffer_bytes(&key), e) < 0 ? -1 : reduce(r, e);
		r->command.settings = NULL;
	}
	if (result == 0 && ++r->keys == FIRST_KEYS &&
	    r->skipped.stats->counters[SKIPPED_RECORDS] == FIRST_KEYS)
		result = fail(
		    e, FAULT_DATA,
		    "the reducer `%s` has failed on every key so far, so the data is not to blame",
		    SHOW(r->command.text));
	if (result < 0 && (e->fault == FAULT_COMMAND || e->fault == FAULT_DATA))
		fail_at(e, "key \"%s\"", show(buffer_bytes(&key)).text);
	strings_free(&settings);
	buffer_free(&key);
	return result;
}

static int
run_reducer(const struct stage *s, const char *text, struct reduction_plan plan, struct output *out,
            struct error *e)
{
	struct reduction reduction;
	struct reducer r = {s,
	                    stage_command(s, "reducer", text),
	                    &reduction.lines,
	                    out,
	                    {s->skipped, s->skip_bad, .stats = s->context.stats}};
	int got;

	r.command.watched = true;
	plan.section_end = s->plan->commands.per_key || s->skip_bad > 0 ? AT_EACH_KEY : AT_THE_END;
	reduction_init(&reduction, &plan, plan.runs->segments, plan.runs->selection);
	if (s->plan->commands.per_key)
		while ((got = line_feed_begin(r.lines, e)) > 0 && (got = reduce_key(&r, e)) == 0)
			continue;
	else
		got = reduce(&r, e);
	reduction_finish(&reduction);
	return got;
}

static int
write_reduced(struct runs *runs, const struct stage *s, struct error *e)
{
	const struct plan_commands *commands = &s->plan->commands;
	const char *reducer = commands->reducer != NULL ? commands->reducer : commands->combiner;
	const struct reduction_plan plan = {runs, s->counts_keys, reducer == NULL, AT_THE_END};
	struct output_target target;
	struct stage_file file;
	struct output out;
	int result;

	if (stage_file_open(&file, s, e) < 0)
		return -1;
	target = stage_output_target(s, file.fd);
	/* Sorted lines are lines, whatever the mappers were fed. */
	target.is_lines = true;
	result = output_open(&out, &target, &runs->spec,
	                     reducer != NULL ? REDUCE_OUTPUT_RECORDS : NO_COUNTER, e);
	if (result == 0 && reducer != NULL)
		result = run_reducer(s, reducer, plan, &out, e);
	else if (result == 0)
		result = write_in_slices(&plan, s->threads > 0 ? s->threads : machine_cpus(),
		                         &out.sink, e);
	return stage_file_close(&file, s, output_close(&out, result, e), e);
}

static int
reduce_segments(struct stage_segments *in, const struct stage *s, struct error *e)
{
	struct task_stats *stats = s->context.stats;
	struct runs *runs = &in->runs;

	if ((s->parts > 0 ? select_parts(runs, s, e) : stage_check_partition(runs, s, e)) < 0 ||
	    stage_segments_settle(in, s, e) < 0)
		return -1;
	stats->done = stats->total = 0;
	stats->step = s->fetch ? STEP_REDUCE : STEP_ONLY;
	for (size_t i = 0; i < runs->count; i++)
		stats->total += runs->segments[i].end - runs->segments[i].start;
	return s->parts > 0 ? write_parts(runs, s, e) : write_reduced(runs, s, e);
}

int
stage_reduce(const struct stage *s, struct error *e)
{
	struct stage_segments in;
	const int result =
	    stage_segments_open(&in, s, NULL, e) < 0 ? -1 : reduce_segments(&in, s, e);

	stage_segments_free(&in);
	return stage_finish(s, result, e);
}
