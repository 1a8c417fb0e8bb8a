#include "codec/hidden.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What Hadoop and Spark write as files: a directory of such a name is a user's. */
#define MARKER_FILES                                                                               \
	"_@(partition.lst|$folder$|?(common_)metadata|@(started_|committed_?(vacuum))+([0-9]))"
/* Our markers, and the directories of Hadoop and Spark. */
#define MARKER_TREES                                                                               \
	"_@(SUCCESS|SKIPPED|UNFINISHED|INCOMING|temporary|logs/history|logs/skip|_magic?(_job-*)|" \
	"spark_metadata)?(/*)"

static bool
matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

bool
is_marker(const char *path)
{
	return *path == '_' && (matches(MARKER_TREES, path) || matches(MARKER_FILES, path));
}

bool
is_hidden_name(const char *path)
{
	if (*path == '.')
		return !matches(".?(.)?(/*)", path);
	return is_marker(path) || (*path == '_' && matches("__MACOSX?(/*)", path));
}

bool
is_hidden_entry(int directory, const char *name)
{
	struct stat st;

	if (strcmp(name, "_logs") == 0)
		return faccessat(directory, "_logs/history", F_OK, 0) == 0 ||
		       faccessat(directory, "_logs/skip", F_OK, 0) == 0;
	return is_hidden_name(name) &&
	       !(matches(MARKER_FILES, name) && fstatat(directory, name, &st, 0) == 0 &&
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
