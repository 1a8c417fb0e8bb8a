#include "ship/private_dir.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/move_tree.h"
#include "os/tree.h"
#include "ship/mirror.h"
#include "ship/placeholders.h"

struct linking {
	const char *shipped, *from, *to;
	bool has_places; /* the tree is ours, and its relative links are those of link_place */
};

static int link_tree(struct linking l, struct error *e);

static int
link_entry(const char *path, const struct stat *st, void *linking, struct error *e)
{
	const struct linking *l = linking;
	const struct path to = format_path("%s%s", l->to, path + strlen(l->from));
	char real[PATH_MAX];

	if (S_ISDIR(st->st_mode))
		return mkdir(to.text, (st->st_mode & ACCESSPERMS) | S_IRWXU) == 0
		           ? 0
		           : fail_errno(e, "%s: cannot make the directory", SHOW(to.text));
	if (S_ISLNK(st->st_mode) && l->has_places && realpath(path, real) != NULL &&
	    starts_with(real, PATH("%s/", l->shipped)))
		return link_tree((struct linking){l->shipped, real, to.text}, e);
	return linkat(AT_FDCWD, path, AT_FDCWD, to.text, 0) == 0 ? 0
	                                                         : link_or_copy(path, to.text, e);
}

static int
link_tree(struct linking l, struct error *e)
{
	return tree_walk(l.from, link_entry, &l, e);
}

int
private_dir_make(const struct plan *plan, const char *directory, struct error *e)
{
	const char *job_directory = plan->resources.scratch.items[0];
	const struct path shipped = format_path("%s" SHIPPED_NAME, job_directory);
	const bool stands_for_callers =
	    plan->commands.checks_files || has_caller_names(job_directory);
	DIR *listing;
	int result = 0;

	tree_remove(directory);
	if (mkdir(directory, 0700) < 0 || (listing = opendir(shipped.text)) == NULL)
		return fail_errno(e, "%s: cannot link the shipped files", SHOW(directory));
	for (const struct dirent *entry; result == 0 && (entry = next_entry(listing)) != NULL;) {
		const struct path from = format_path("%s/%s", shipped.text, entry->d_name),
		                  to = format_path("%s/%s", directory, entry->d_name);
		const enum shipped_as kind = shipped_as(plan, entry->d_name);

		/* An archive may hold a whole installation, and the caller has no such directory.
		 */
		if (!stands_for_callers || kind == AS_ARCHIVE ||
		    strcmp(entry->d_name, &MIRROR_NAME[1]) == 0)
			result = link_or_copy(from.text, to.text, e);
		else
			result = link_tree(
			    (struct linking){shipped.text, from.text, to.text, kind == NOT_SHIPPED},
			    e);
	}
	closedir(listing);
	return result;
}
