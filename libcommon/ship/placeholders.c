#include "ship/placeholders.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/word_file.h"

/* Nothing can be made through it, either. */
#define TARGET ".mr-not-shipped/file"

int
save_caller_names(const struct plan *plan, const struct strings *names, const char *job_directory,
                  struct error *e)
{
	const struct path path = format_path("%s" CALLER_NAMES, job_directory);

	/* A resumed job has the last run's. */
	unlink(path.text);
	return ships_files(plan) && !plan->commands.has_private_directory
	           ? word_file_write(path.text, names, e)
	           : 0;
}

/* Hidden names are left out, as patterns leave them out. Those of running jobs are among them. */
int
placeholders_add(const char *job_directory, const char *directory, struct error *e)
{
	struct strings names = {0};
	int result = word_file_read(PATH("%s" CALLER_NAMES, job_directory), &names, e);

	for (size_t i = 0; result == 0 && i < names.count; i++)
		if (*names.items[i] != '.' && strchr(names.items[i], '/') == NULL &&
		    symlink(TARGET, PATH("%s/%s", directory, names.items[i])) < 0 &&
		    errno != EEXIST)
			result = fail_errno(e, "%s: cannot make a link there", SHOW(directory));
	strings_free(&names);
	return result;
}

void
placeholder_remove(const char *path)
{
	char target[sizeof TARGET + 1] = "";

	if (readlink(path, target, sizeof TARGET) > 0 && strcmp(target, TARGET) == 0)
		unlink(path);
}
