/* sort.c - the whole of a job with no command, in one process. */
#include <assert.h>

#include "sort/budget.h"
#include "sort/parallel_sorter.h"
#include "stage/common.h"

static int
write_partitions(struct stage s, const struct parallel_sorter *sorted, struct error *e)
{
	s.input = (struct stage_list){NULL, -1};
	s.sorted = sorted;
	s.memory.reduce = s.memory.sort - sorted->memory_held;
	for (s.partition = 0; s.partition < s.partitions; s.partition += MAX(s.parts, 1))
		if (stage_reduce(&s, e) < 0)
			return -1;
	return 0;
}

int
stage_sort(const struct stage *given, struct source *pipe, const char *name, struct error *e)
{
	struct stage s = *given;
	const struct sort_settings settings = stage_sort_settings(&s, s.memory.sort, NULL);
	struct stage_input in;
	struct sort_spec spec;
	struct parallel_sorter sorter = {&in.input, &spec, &settings, s.threads,
	                                 s.context.stats->total};
	int got;

	assert(!has_command(s.plan, PHASE_MAP) && !has_command(s.plan, PHASE_REDUCE));
	s.memory.decode = parallel_sorter_spare(s.memory.sort);
	got = stage_input_open(&in, &s, record_limit(s.memory.sort), e);
	if (pipe != NULL)
		input_from_pipe(&in.input, pipe, name);
	if (got == 0 && (got = stage_input_begin(&in.input, &s, &spec, e)) > 0)
		got = parallel_sorter_run(&sorter, e) < 0
		          ? -1
		          : key_field_report(&sorter.key_field, sorter.lines, NULL, e);
	stage_input_free(&in);
	if (got == 0)
		got = write_partitions(s, &sorter, e);
	parallel_sorter_free(&sorter);
	return got;
}
