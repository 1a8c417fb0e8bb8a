#include "cli/stage_options.h"

#include <stdlib.h>
#include <unistd.h>

#include "segment/segment.h"
#include "sort/budget.h"

static const struct stage_list standard_input = {"standard input", STDIN_FILENO};

struct stage
stage_from_options(const struct options *o)
{
	const struct plan *plan = &o->plan;
	const uint64_t memory = plan->resources.memory;
	struct stage s = stage_new(plan, program_stats());

	s.context.directory = o->stage.directory;
	s.context.side_files = getenv("MR_OUTPUT_DIR");
	s.in_job = program_is_in_job();
	s.memory = (struct stage_memory){0, memory, memory, memory};
	s.temporary = getenv("TMPDIR");
	s.key_file = plan->cluster.key_file;
	s.token = o->token;
	s.skip_bad = plan->faults.skip_bad;
	s.skipped = o->stage.skipped;
	s.out = plan->output.path != NULL ? -1 : STDOUT_FILENO;
	s.out_name = plan->output.path != NULL ? plan->output.path : "standard output";
	s.sync = o->stage.sync;
	s.direct = o->stage.direct;
	s.fetch = o->stage.fetch;
	s.partition = o->stage.partition != UNSET ? (uint32_t)o->stage.partition : ALL_PARTITIONS;
	s.parts = (uint32_t)o->stage.parts;
	s.threads = (uint32_t)plan->resources.slots;
	s.counts_keys = o->watch.verbose;
	return s;
}

int
stage_read_pieces(struct stage *s, const struct options *o, struct error *e)
{
	const uint64_t all = o->plan.resources.memory, decoders = o->stage.decode_memory != UNSET
	                                                              ? o->stage.decode_memory
	                                                              : usable_memory(all) / 2;
	const char *path = o->plan.input.pieces;

	s->memory.map = s->memory.sort = MAX(all - MIN(decoders, all), STAGE_LEAST_MEMORY);
	s->memory.decode = all - s->memory.map;
	s->input = path != NULL && strcmp(path, "-") != 0 ? list_in_file(path) : standard_input;
	return s->input.fd < 0 ? 0 : refuse_terminal_input("mr-split's pieces with --pieces", e);
}

int
stage_read_segments(struct stage *s, const struct options *o, struct error *e)
{
	s->segments = &o->operands;
	s->input = list_in_file(o->stage.segments_from);
	if (o->stage.segments_from != NULL || o->operands.count > 0)
		return 0;
	s->input = s->fetch ? standard_input : list_in_memory(bytes_of("-"));
	return refuse_terminal_input(s->fetch ? "maps' outputs" : "segments", e);
}

int
refuse_terminal_output(const struct stage *s, struct error *e)
{
	if (s->out >= 0 && isatty(s->out))
		return fail(e, FAULT_USAGE,
		            "a segment is not text: give -o, or pipe it to mr-reduce or mr-cat");
	return 0;
}

int
merge_from_options(struct options *o, struct error *e)
{
	struct stage s = stage_from_options(o);

	return stage_read_segments(&s, o, e) < 0 || refuse_terminal_output(&s, e) < 0
	           ? -1
	           : stage_merge(&s, e);
}
