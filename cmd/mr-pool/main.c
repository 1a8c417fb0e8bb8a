/* mr-pool - run many users' jobs on one pool of workers: what mr-master --serve becomes. */
#include <stdlib.h>

#include "cli/program.h"
#include "sort/budget.h"
#include "state.h"

/* Jobs start in other directories. */
static int
make_absolute(char **path, struct error *e)
{
	char *real = realpath(*path, NULL);

	if (real == NULL)
		return fail_errno(e, "%s", SHOW(*path));
	free(*path);
	*path = real;
	return 0;
}

static int
run(struct options *o, struct error *e)
{
	char *racks = o->plan.cluster.racks != NULL ? strdup(o->plan.cluster.racks) : NULL;
	int result = racks != NULL ? make_absolute(&racks, e) : 0;

	for (size_t i = 0; result == 0 && i < o->plan.resources.scratch.count; i++)
		result = make_absolute(&o->plan.resources.scratch.items[i], e);
	o->plan.cluster.racks = racks;
	o->plan.resources.memory = MAX(o->plan.resources.memory, CLUSTER_LEAST_MEMORY);
	if (result == 0)
		result = pool_serve(o, e);
	free(racks);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    POOL,
	    "--state DIR --listen ADDRESS [-j N] [OPTION...]",
	    "Run many users' jobs on one pool of workers. mr-master --serve does the same.",
	    "mr-pool --state /var/lib/mr --listen /run/mr.socket --config /etc/mr.conf",
	    false,
	    run};

	return program_main(&program, argc, argv);
}
