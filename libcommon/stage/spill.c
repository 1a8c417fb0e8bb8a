/* spill.c - partition, sort and combine a task's lines into one segment. */
#include <unistd.h>

#include "os/scratch.h"
#include "sort/budget.h"
#include "sort/sorter.h"
#include "stage/map.h"

/* Add a chunk. A line at fault is named by its place or, if that is allowed, left out. */
static int
add_chunk(struct sorter *sorter, struct input *in, struct bytes chunk, struct error *e)
{
	struct files *file = &in->files;

	if (sorter_add(sorter, &chunk, e) == 0) {
		task_stats_count(file->limits.stats, MAP_OUTPUT_RECORDS, file->text.records,
		                 in->chunk.size);
		return 0;
	}
	if (chunk.size == 0)
		return -1;
	if (e->fault != FAULT_DATA || in->skipped->records_allowed == 0)
		return input_fail_at(in, chunk.data, e);
	return skip_record(in->skipped, buffer_string(&file->name), files_offset(file),
	                   bytes_head(chunk, chunk.size - 1), e);
}

/* got is what input_begin returned. */
static int
add_input(struct sorter *sorter, struct input *in, struct key_field *field, int got,
          struct error *e)
{
	struct bytes chunk;

	for (; got > 0; got = input_begin(in, e)) {
		while ((got = in->stream.next(&in->stream, &chunk, e)) > 0) {
			key_field_seek(field, chunk);
			if (add_chunk(sorter, in, chunk, e) < 0)
				return -1;
		}
		if (got < 0)
			break;
	}
	return got;
}

static int
sort_input(const struct stage *s, struct input *in, struct error *e)
{
	struct task_stats *stats = s->context.stats;
	struct command combiner;
	struct sort_settings settings = stage_sort_settings(s, s->memory.sort, &combiner);
	struct sort_spec spec;
	struct stage_file file;
	struct key_field field;
	struct sorter *sorter;
	int got;

	if (stage_file_open(&file, s, e) < 0)
		return -1;
	got = stage_input_begin(in, s, &spec, e);
	settings.lone_buffer = in->has_list && settings.combiner == NULL && s->in_job &&
	                       stats->total < lone_buffer_size(settings.memory);
	sorter = sorter_new(&spec, &settings);
	field = sorted_key_field(&spec);
	got =
	    add_input(sorter, in, &field, got, e) < 0 ||
	            key_field_report(&field, sorter_count(sorter), s->in_job ? stats : NULL, e) < 0
	        ? -1
	        : sorter_write(sorter, stage_segment_target(s, file.fd), e);
	sorter_free(sorter);
	return stage_file_close(&file, s, got, e);
}

static int
sort_lines(const struct stage *s, const struct format *format, struct source *lines,
           const char *name, uint64_t skip_bad, struct error *e)
{
	struct skipped skipped = {s->skipped, skip_bad, .stats = s->context.stats};
	struct input in;
	int result;

	input_init(&in, format,
	           (struct read_limits){record_limit(s->memory.sort), .stats = s->context.stats},
	           &skipped);
	if (skip_bad > 0)
		in.most_records = 1;
	input_from_source(&in, lines, name);
	result = sort_input(s, &in, e);
	input_free(&in);
	return result;
}

static int
sort_printed(const struct stage *s, struct source *lines, struct error *e)
{
	const struct format format = format_as_printed(s->plan->spec.dialect);

	return sort_lines(s, &format, lines, "the mapper's output", 0, e);
}

/* Only a run of the mapper that succeeds may count, so its output waits in a file. */
static int
sort_mapped_skipping(const struct stage *s, struct error *e)
{
	struct fd_source saved =
	    fd_source(open_nameless(s->scratch->items[0], e), "a scratch file");
	struct plan plain = *s->plan;
	struct stage map = *s;
	int result;

	plain.output = (struct plan_output){0};
	map.plan = &plain;
	map.out = saved.fd;
	map.out_name = saved.name;
	map.direct = true;
	map.sync = false;
	if ((result = saved.fd < 0 ? -1 : stage_map(&map, e)) == 0) {
		lseek(saved.fd, 0, SEEK_SET);
		result = sort_printed(s, &saved.source, e);
	}
	close_fd(&saved.fd);
	return result;
}

static int
sort_mapped(const struct stage *s, struct error *e)
{
	struct mapping m;
	const int result = mapping_open(&m, s, e) < 0 ? -1 : sort_printed(s, &m.source, e);

	if (m.failed)
		*e = m.failure;
	mapping_free(&m);
	return result;
}

static int
sort_pieces(const struct stage *s, struct error *e)
{
	struct stage_input in;
	const int result = stage_input_open(&in, s, record_limit(s->memory.sort), e) < 0
	                       ? -1
	                       : sort_input(s, &in.input, e);

	stage_input_free(&in);
	return result;
}

int
stage_spill(const struct stage *s, struct error *e)
{
	if (s->plan->commands.mappers.count == 0)
		return stage_finish(s, sort_pieces(s, e), e);
	return stage_finish(s, s->skip_bad > 0 ? sort_mapped_skipping(s, e) : sort_mapped(s, e), e);
}

int
stage_spill_lines(const struct stage *s, struct source *lines, const char *name, struct error *e)
{
	struct format format = s->plan->input.format;

	format.raw = true;
	return stage_finish(s, sort_lines(s, &format, lines, name, s->skip_bad, e), e);
}
