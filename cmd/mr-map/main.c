/* mr-map - feed pieces of input to a mapper, and print what it prints. */
#include "cli/stage_options.h"

static int
run(struct options *o, struct error *e)
{
	struct stage s = stage_from_options(o);

	return stage_read_pieces(&s, o, e) < 0 ? -1 : stage_map(&s, e);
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
