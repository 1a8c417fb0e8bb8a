/* mr-merge - merge segments into one. */
#include "job/program.h"
#include "job/stage.h"
#include "sort/totalling.h"

static int
merge(struct runs *runs, const struct options *o, struct error *e)
{
	struct segment_output out;
	struct segment_totals totals;
	int result;

	if (stage_add_segments(runs, o, e) < 0 || runs_settle(runs, e) < 0 ||
	    runs_total(runs, &o->order, e) < 0 || segment_output_open(&out, o, e) < 0)
		return -1;
	result = segment_write(out.target, &runs->order, &runs->sample, runs_merge(runs, true),
	                       &totals, e);
	if (result == 0)
		meter_count(SEGMENT_RECORDS, totals.records, totals.size);
	return segment_output_close(&out, result, e);
}

static int
run(struct options *o, struct error *e)
{
	struct command combiner;
	const struct sort_settings settings = stage_sort_settings(o, o->memory, &combiner);
	struct runs runs;
	int result;

	runs_init(&runs, &settings, (uint32_t)o->partition);
	result = merge(&runs, o, e);
	runs_free(&runs);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MERGE,
	    "[-p N] [-o FILE] [OPTION...] [SEGMENT...]",
	    "Merge segments into one. Equal keys stay in the order of the segments.",
	    "mr-merge -o week.seg mon.seg tue.seg",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
