#include "ship/placeholders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/word_file.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "output/staging.h"

/* A placeholder is known by its time of modification, which is in 1987. */
enum { MARK_SECONDS = 543210986 };

/* prefix is empty, or ends in a slash. */
static void
add_names(const char *prefix, struct strings *names)
{
	DIR *listing = opendir(PATH("%s.", prefix));
	struct stat st;

	if (listing == NULL)
		return;
	for (const struct dirent *entry; (entry = next_entry(listing)) != NULL;) {
		const bool is_directory = entry->d_type != DT_REG &&
		                          fstatat(dirfd(listing), entry->d_name, &st, 0) == 0 &&
		                          S_ISDIR(st.st_mode);

		strings_adopt(
		    names, format_string("%s%s%s", prefix, entry->d_name, is_directory ? "/" : ""));
	}
	closedir(listing);
}

struct strings
list_caller_names(const struct plan *plan)
{
	struct strings names = {0}, listed = {0}, places = shipped_places(plan);

	add_names("", &names);
	for (size_t i = 1; i < places.count; i += 2) {
		const char *inside = path_inside(places.items[i]);

		for (const char *at = inside; at != NULL && (at = strchr(at, '/')) != NULL;) {
			const struct path prefix =
			    format_path("%.*s", (int)(++at - inside), inside);

			if (!strings_has(&listed, prefix.text)) {
				strings_add(&listed, prefix.text);
				add_names(prefix.text, &names);
			}
		}
	}
	strings_free(&places);
	strings_free(&listed);
	return names;
}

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

bool
has_caller_names(const char *job_directory)
{
	return access(PATH("%s" CALLER_NAMES, job_directory), F_OK) == 0;
}

/* One that cannot be marked must not stay, or it would be read as an empty file. */
static bool
make_placeholder(const char *path, bool is_directory)
{
	if ((is_directory ? mkdir(path, 0700) : mknod(path, S_IFREG | 0600, 0)) < 0)
		return errno == EEXIST;
	if (set_modified(path, (struct timespec){MARK_SECONDS}) == 0)
		return true;
	remove(path);
	return false;
}

/* Hidden names are left out, as patterns leave them out. Those of running jobs are among them. */
bool
placeholders_add(const char *job_directory, const char *private_dir, const char *rest)
{
	struct path prefix = format_path("%s/", rest + strspn(rest, "/"));
	struct strings names = {0};
	bool is_whole =
	    word_file_read(PATH("%s" CALLER_NAMES, job_directory), &names, IGNORED) == 0;
	bool is_known;

	trim_slashes(prefix.text, 0);
	if (!(is_known = *prefix.text == '\0'))
		prefix = format_path("%s/", prefix.text);
	for (size_t i = 0; is_whole && i < names.count; i++) {
		const char *name = starts_with(names.items[i], prefix.text)
		                       ? names.items[i] + strlen(prefix.text)
		                       : "";
		const int size = (int)strcspn(name, "/");

		if (size == 0 || (name[size] == '/' && name[size + 1] != '\0'))
			continue;
		is_known = true;
		is_whole = *name == '.' ||
		           make_placeholder(PATH("%s/%s%.*s", private_dir, prefix.text, size, name),
		                            name[size] == '/');
	}
	strings_free(&names);
	return is_whole && is_known;
}

bool
is_placeholder(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 && st.st_mtim.tv_sec == MARK_SECONDS &&
	       (S_ISDIR(st.st_mode) || st.st_size == 0);
}

void
placeholder_remove(const char *private_dir, const char *rest)
{
	for (const char *end = rest; *end != '\0';) {
		end += 1 + strcspn(end + 1, "/");

		const struct path path =
		    format_path("%s%.*s", private_dir, (int)(end - rest), rest);
		char real[PATH_MAX];

		/* A link may lead to the user's own files. */
		if (is_placeholder(path.text) && realpath(path.text, real) != NULL &&
		    starts_with(real, PATH("%s/", private_dir)))
			remove(real);
	}
}
