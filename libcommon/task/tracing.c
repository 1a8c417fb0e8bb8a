#include "task/tracing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "os/tree.h"
#include "trace/dependencies.h"

/* A job that Slurm cuts short can be resumed, though it was not started with --resume. */
bool
is_traced(const struct plan *plan, enum phase phase)
{
	return has_command(plan, phase) &&
	       (plan->output.resume || (plan->cluster.slurm && plan->output.path != NULL) ||
	        (plan->output.reuse != NULL && phase == PHASE_MAP));
}

struct strings
made_paths(const struct plan *plan, const struct watch *watch)
{
	const char *const given[] = {plan->output.path, plan->output.reuse, watch->report,
	                             watch->counters};
	struct strings paths = {0};

	for (size_t i = 0; i < LENGTH(given); i++) {
		char *parent = given[i] != NULL ? parent_directory(given[i]) : NULL,
		     *real = parent != NULL ? realpath(parent, NULL) : NULL;

		if (real != NULL) {
			const char *name = given[i] + strlen(given[i]);

			while (name > given[i] && name[-1] == '/')
				name--;
			while (name > given[i] && name[-1] != '/')
				name--;
			strings_adopt(&paths, format_string("%s/%.*s", real + (real[1] == '\0'),
			                                    (int)strcspn(name, "/"), name));
		}
		free(real);
		free(parent);
	}
	return paths;
}

int
check_dependencies(const struct plan *plan, const struct watch *watch, struct bytes text,
                   struct error *e)
{
	struct strings made = made_paths(plan, watch);
	const int result = dependencies_check(text, &made, e);

	strings_free(&made);
	return result;
}
