/* mr-fetch - copy one partition of maps' outputs from their servers, and merge it. */
#include "cli/stage_options.h"

static int
run(struct options *o, struct error *e)
{
	o->stage.fetch = true;
	return merge_from_options(o, e);
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    FETCH,
	    "--key-file FILE [-p N] [-o FILE] [OPTION...] [HOST:PORT/ID...]",
	    "Copy one partition of maps' outputs from mr-shuffle-serve, as one segment.",
	    "mr-fetch --key-file k -p 3 a:7000/mon b:7000/tue | mr-reduce -p 3 -r 'uniq -c'",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
