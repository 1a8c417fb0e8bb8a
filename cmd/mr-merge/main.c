/* mr-merge - merge segments into one. */
#include "cli/program.h"
#include "stage/stage.h"

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MERGE,
	    "[-p N] [-o FILE] [OPTION...] [SEGMENT...]",
	    "Merge segments into one. Equal keys stay in the order of the segments.",
	    "mr-merge -o week.seg mon.seg tue.seg",
	    true,
	    stage_merge};

	return program_main(&program, argc, argv);
}
