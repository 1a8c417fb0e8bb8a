#include "task/misses.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "os/tree.h"
#include "ship/shipping.h"

bool
lacks_callers_files(const struct attempt *a)
{
	return a->job->plan->commands.checks_files;
}

bool
is_recent(struct recent_lines *recent, uint64_t kind, const char *text)
{
	const uint64_t hash = hash_bytes(bytes_of(text), kind);
	uint64_t *slot = &recent->hashes[hash % LENGTH(recent->hashes)];
	const bool was = *slot == hash;

	*slot = hash;
	return was;
}

void
note_miss(const struct attempt *a, uint64_t kind, const char *text, uint64_t number)
{
	const struct path list = format_path("%s" MISSED_ENDING, a->assignment.work);
	int fd = open_file(list.text, O_WRONLY | O_CREAT | O_APPEND, IGNORED);
	struct buffer line = {0};

	tsv_add(&line, "usu", kind, text, number);
	if (fd < 0 || write_fully(fd, list.text, buffer_bytes(&line), IGNORED) < 0)
		_exit(EXIT_FAILURE);
	close_fd(&fd);
	buffer_free(&line);
}

const char *
path_below(const char *path, const char *directory)
{
	const char *rest =
	    directory != NULL && starts_with(path, directory) ? path + strlen(directory) : "-";

	return *rest == '/' || *rest == '\0' ? rest : NULL;
}

const char *
below_copies(const struct attempt *a, const char *path)
{
	const char *rest = path_below(path, a->assignment.directory);

	return rest != NULL ? rest
	                    : path_below(path, PATH("%s" SHIPPED_NAME,
	                                            a->job->plan->resources.scratch.items[0]));
}

bool
is_cache_path(const char *path)
{
	return fnmatch("@(*/__pycache__|*/.cache|/var/@(cache|run)|/tmp/hsperfdata_*)?(/*)", path,
	               FNM_EXTMATCH) == 0;
}

bool
is_routine_path(const char *path)
{
	const char *in_home = path_below(path, getenv("HOME"));

	if (in_home != NULL && starts_with(in_home, "/.") && strstr(in_home, "/bin/") == NULL)
		return true;
	for (char **variable = environ; *variable != NULL; variable++) {
		const size_t size = strlen(path);

		if (fnmatch("@(*PATH|PERL5LIB|R_LIBS*|OLDPWD|HOME)=*", *variable, FNM_EXTMATCH) !=
		    0)
			continue;
		for (const char *at = *variable; (at = strpbrk(at, "=:")) != NULL;)
			if (strncmp(++at, path, size) == 0 &&
			    strchr(":", at[size + (at[size] == '/')]))
				return true;
	}
	return false;
}

uint64_t
stamp_at(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 ? file_stamp(&st, 0) : 0;
}

bool
is_shared_copy(const struct stat *st)
{
	return S_ISREG(st->st_mode) && st->st_nlink > 1;
}
