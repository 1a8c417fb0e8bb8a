/* mr-spill - partition, sort and combine lines into one segment. */
#include <unistd.h>

#include "cli/program.h"
#include "key/key_field.h"
#include "sort/budget.h"
#include "sort/sorter.h"
#include "stage/stage.h"

/* Add a chunk. A line at fault is named by its place or, if that is allowed, left out. */
static int
add_chunk(struct sorter *sorter, struct stage_input *in, struct bytes chunk, struct error *e)
{
	struct files *file = &in->input.files;

	if (sorter_add(sorter, &chunk, e) == 0) {
		meter_count(MAP_OUTPUT_RECORDS, file->text.records, in->input.chunk.size);
		return 0;
	}
	if (chunk.size == 0)
		return -1;
	if (e->fault != FAULT_DATA || in->skipped.records_allowed == 0)
		return input_fail_at(&in->input, chunk.data, e);
	return skip_record(&in->skipped, buffer_string(&file->name), files_offset(file),
	                   bytes_head(chunk, chunk.size - 1), e);
}

/* got is what input_begin returned. */
static int
add_input(struct sorter *sorter, struct stage_input *in, struct key_field *field, int got,
          struct error *e)
{
	struct stream *records = &in->input.stream;
	struct bytes chunk;

	for (; got > 0; got = input_begin(&in->input, e)) {
		while ((got = records->next(records, &chunk, e)) > 0) {
			key_field_seek(field, chunk);
			if (add_chunk(sorter, in, chunk, e) < 0)
				return -1;
		}
		if (got < 0)
			break;
	}
	return got < 0 ? -1 : key_field_report(field, sorter_count(sorter), e);
}

static int
sort_input(struct options *o, struct stage_input *in, uint64_t memory, struct error *e)
{
	struct command combiner;
	struct sort_settings settings = stage_sort_settings(o, memory, &combiner);
	struct segment_output out;
	struct key_field field;
	struct sorter *sorter;
	int got;

	if (segment_output_open(&out, o, e) < 0)
		return -1;
	/* The first header says where named columns are. */
	got = input_begin(&in->input, e);
	if (got >= 0 && input_resolve_names(&in->input, &o->plan.spec, e) < 0)
		got = -1;
	settings.lone_buffer = o->plan.input.pieces != NULL && o->plan.commands.combiner == NULL &&
	                       meter_is_shared() && meter->total < lone_buffer_size(memory);
	sorter = sorter_new(&o->plan.spec, &settings);
	field = sorted_key_field(&o->plan.spec);
	got = add_input(sorter, in, &field, got, e) < 0 ? -1 : sorter_write(sorter, out.target, e);
	sorter_free(sorter);
	return segment_output_close(&out, got, e);
}

static int
run(struct options *o, struct error *e)
{
	const uint64_t memory = o->plan.input.pieces != NULL ? stage_memory_after_decoders(o)
	                                                     : o->plan.resources.memory;
	struct fd_source lines = patient_source(
	    STDIN_FILENO, meter_is_shared() ? "the mapper's output" : "standard input");
	const struct sort_spec named = o->plan.spec;
	struct stage_input in;
	int result;

	/* What a mapper prints is kept byte for byte. */
	o->plan.input.format.raw |= o->plan.input.pieces == NULL;
	stage_input_init(&in, o, record_limit(memory));
	in.input.named = sort_spec_has_names(&named) ? &named : NULL;
	if (o->plan.input.pieces != NULL)
		result = stage_input_open_pieces(&in, o, e);
	else if (o->plan.input.format.encoding != NULL)
		result = fail(e, FAULT_USAGE, "--encoding needs --pieces");
	else if ((result = refuse_terminal_input("pieces with --pieces", e)) == 0)
		input_from_source(&in.input, &lines.source, lines.name);
	if (result == 0)
		result = sort_input(o, &in, memory, e);
	stage_input_free(&in);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    SPILL,
	    "[-o FILE] [OPTION...] <LINES",
	    "Partition, sort and combine lines into one segment.",
	    "cut -f1,4 access.log | mr-spill -a sum:2 -o log.seg",
	    false,
	    run};

	return program_main(&program, argc, argv);
}
