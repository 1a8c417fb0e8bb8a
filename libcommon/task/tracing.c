#include "task/tracing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "os/tree.h"
#include "trace/dependencies.h"

bool
has_command(const struct options *o, enum phase phase)
{
	return (phase == PHASE_MAP ? o->mappers.count > 0 : o->reducer != NULL) ||
	       o->combiner != NULL;
}

/* A job that Slurm cuts short can be resumed, though it was not started with --resume. */
bool
is_traced(const struct options *o, enum phase phase)
{
	return has_command(o, phase) && (o->resume || (o->slurm && o->output != NULL) ||
	                                 (o->reuse != NULL && phase == PHASE_MAP));
}

struct strings
made_paths(const struct options *o)
{
	const char *const given[] = {o->output, o->reuse, o->report, o->counters};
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
check_dependencies(const struct options *o, struct bytes text, struct error *e)
{
	struct strings made = made_paths(o);
	const int result = dependencies_check(text, &made, e);

	strings_free(&made);
	return result;
}
