#include "codec/hidden.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"

/* What Hadoop and Spark write as files: a directory of such a name is a user's. */
#define MARKER_FILES                                                                               \
	"_@(partition.lst|$folder$|?(common_)metadata|@(started_|committed_?(vacuum))+([0-9]))"
/* Our markers, and the directories of Hadoop and Spark. */
#define MARKER_TREES                                                                               \
	"_@(SUCCESS|SKIPPED|UNFINISHED|INCOMING|temporary|_magic?(_job-*)|spark_metadata)"

static bool
matches(const char *pattern, struct bytes name)
{
	char text[NAME_MAX + 1] = "";

	memcpy(text, name.data, MIN(name.size, NAME_MAX));
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static struct bytes
first_part(const char *path)
{
	return (struct bytes){path, strcspn(path, "/")};
}

bool
is_marker(const char *path)
{
	if (*path != '_')
		return false;
	if (starts_with(path, "_logs/"))
		return matches("@(history|skip)", first_part(path + strlen("_logs/")));
	return matches(MARKER_TREES, first_part(path)) || matches(MARKER_FILES, bytes_of(path));
}

bool
is_hidden_name(const char *path)
{
	if (*path == '.')
		return !matches(".?(.)", first_part(path));
	return is_marker(path) || (*path == '_' && matches("__MACOSX", first_part(path)));
}

bool
is_hidden_entry(int directory, const char *name)
{
	struct stat st;

	if (strcmp(name, "_logs") == 0)
		return faccessat(directory, "_logs/history", F_OK, 0) == 0 ||
		       faccessat(directory, "_logs/skip", F_OK, 0) == 0;
	return is_hidden_name(name) &&
	       !(matches(MARKER_FILES, bytes_of(name)) && fstatat(directory, name, &st, 0) == 0 &&
	         S_ISDIR(st.st_mode));
}

bool
is_hidden_path(const char *path)
{
	for (; *path != '\0'; path += strspn(path, "/")) {
		if (is_hidden_name(path))
			return true;
		path += strcspn(path, "/");
	}
	return false;
}
