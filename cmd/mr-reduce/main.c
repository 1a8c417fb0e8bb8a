/* mr-reduce - merge a partition of some segments, and feed its lines to a reducer. */
#include "cli/program.h"
#include "os/machine.h"
#include "sort/slices.h"
#include "sort/totalling.h"
#include "stage/parts.h"
#include "stage/reducer.h"
#include "stage/stage.h"

static int
reduce(struct runs *runs, const struct options *o, struct error *e)
{
	const char *reducer =
	    o->plan.commands.reducer != NULL ? o->plan.commands.reducer : o->plan.commands.combiner;
	const struct reduction_plan plan = {runs, o->watch.verbose, reducer == NULL, AT_THE_END};
	struct output out;
	int result;

	if ((o->parts > 0 ? select_parts(runs, o, e) : stage_check_partition(runs, o, e)) < 0 ||
	    runs_settle(runs, e) < 0 || runs_total(runs, &o->plan.spec, e) < 0)
		return -1;
	meter->done = meter->total = 0;
	meter->step = o->fetch ? STEP_REDUCE : STEP_ONLY;
	for (size_t i = 0; i < runs->count; i++)
		meter->total += runs->segments[i].end - runs->segments[i].start;
	if (o->parts > 0)
		return write_parts(runs, o, e);
	result = output_open(&out, o, &runs->spec,
	                     reducer != NULL ? REDUCE_OUTPUT_RECORDS : NO_COUNTER, e);
	if (result == 0 && reducer != NULL)
		result = run_reducer(o, reducer, plan, &out, e);
	else if (result == 0)
		result = write_in_slices(
		    &plan, o->plan.resources.slots > 0 ? o->plan.resources.slots : machine_cpus(),
		    &out.sink, e);
	return output_close(&out, result, e);
}

static int
run(struct options *o, struct error *e)
{
	struct stage_segments s;
	int result = stage_segments_open(&s, o, NULL, e) < 0 ? -1 : reduce(&s.runs, o, e);

	stage_segments_free(&s);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    REDUCE,
	    "[-p N] [-r CMD] [OPTION...] [SEGMENT...]",
	    "Merge one partition of segments, and print what a reducer makes of it.",
	    "mr-spill <words | mr-reduce -r 'uniq -c'",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
