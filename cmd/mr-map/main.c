/* mr-map - feed pieces of input to a mapper, and print what it prints. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/program.h"
#include "output/output.h"
#include "sort/budget.h"
#include "stage/gather.h"
#include "stage/skipping.h"
#include "stage/stage.h"

static int
map_stretch(const struct options *o, struct stage_input *in, struct sink *out, struct error *e)
{
	struct files *first = &in->input.files;
	const uint32_t which = o->plan.commands.mappers.count > 1 ? first->piece.mapper : 0;
	struct strings settings = {0};
	struct buffer place = {0};
	struct command mapper;
	int result;

	if (o->plan.commands.mappers.count == 0)
		return filter_gathered(out, NULL, &in->input.stream, e);
	if (which >= o->plan.commands.mappers.count)
		return fail(e, FAULT_USAGE,
		            "%s is for mapper %" PRIu32 ", but there are only %zu -m",
		            SHOW(first->piece.name), which + 1, o->plan.commands.mappers.count);
	mapper = stage_command(o, "mapper", o->plan.commands.mappers.items[which]);
	mapper.watched = true;
	mapper.settings = &settings;
	if (o->plan.commands.per_file) {
		strings_adopt(&settings,
		              format_string("MR_INPUT_FILE=%s", buffer_string(&first->name)));
		strings_adopt(&settings,
		              format_string("MR_INPUT_OFFSET=%" PRIu64, first->piece.origin));
		strings_adopt(&settings,
		              format_string("MR_INPUT_LENGTH=%" PRIu64, first->piece.length));
	}
	/* Between two mappers, a missing last newline would have to be supplied. */
	if (o->direct && o->plan.faults.skip_bad == 0 &&
	    ((!o->plan.commands.per_file && o->plan.input.format.header != HEADER_REPEAT) ||
	     (first->piece.ends_task && !first->is_member)))
		mapper.out = STDOUT_FILENO;
	piece_describe(&first->piece, &place);

	if (o->plan.faults.skip_bad > 0)
		result = map_skipping(o, &mapper, in, out, e);
	else
		result = filter_gathered(out, &mapper, &in->input.stream, e);
	if (result < 0 && e->fault == FAULT_COMMAND &&
	    (o->plan.commands.per_file || !meter_is_shared()))
		fail_at(e, "%s",
		        o->plan.commands.per_file ? SHOW(strchr(settings.items[0], '=') + 1)
		                                  : buffer_string(&place));
	buffer_free(&place);
	strings_free(&settings);
	return result;
}

static int
run(struct options *o, struct error *e)
{
	/* A record may be held as read, with its separator replaced, and on its way out. */
	const size_t limit =
	    MIN(usable_memory(stage_memory_after_decoders(o)) / 4, record_limit(SIZE_MAX));
	struct stage_input in;
	struct output out;
	int got;

	stage_input_init(&in, o, limit);
	in.input.per_file = o->plan.commands.per_file;
	got =
	    output_open(&out, o, &o->plan.spec, o->direct ? NO_COUNTER : MAP_OUTPUT_RECORDS, e) < 0
	        ? -1
	        : stage_input_open_pieces(&in, o, e);
	for (uint64_t task = UINT64_MAX; got == 0 && (got = input_begin(&in.input, e)) > 0;
	     task = in.input.task) {
		if (o->direct && task != UINT64_MAX && task != in.input.task)
			got = fail(e, FAULT_USAGE,
			           "--direct is for one task, but the pieces are of several");
		else
			got = map_stretch(o, &in, &out.sink, e);
	}
	stage_input_free(&in);
	return output_close(&out, got, e);
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MAP,
	    "[-m CMD] [OPTION...] <PIECES",
	    "Feed the pieces that mr-split lists to a mapper, and print its output.",
	    "mr-split logs/ | mr-map -m 'cut -f1'",
	    false,
	    run};

	return program_main(&program, argc, argv);
}
