/* mr-reduce - merge a partition of some segments, and feed its lines to a reducer. */
#include "cli/stage_options.h"

static int
run(struct options *o, struct error *e)
{
	struct stage s = stage_from_options(o);

	return stage_read_segments(&s, o, e) < 0 ? -1 : stage_reduce(&s, e);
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
