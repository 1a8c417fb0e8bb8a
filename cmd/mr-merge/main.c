/* mr-merge - merge segments into one. */
#include "cli/stage_options.h"

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MERGE,
	    "[-p N] [-o FILE] [OPTION...] [SEGMENT...]",
	    "Merge segments into one. Equal keys stay in the order of the segments.",
	    "mr-merge -o week.seg mon.seg tue.seg",
	    true,
	    merge_from_options};

	return program_main(&program, argc, argv);
}
