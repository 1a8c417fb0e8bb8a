#include "codec/hidden.h"

#include <fnmatch.h>

#include "base/bytes.h"

static const char *const markers[] = {
    /* Ours. */
    "_SUCCESS", "_SKIPPED", "_UNFINISHED", "_INCOMING",
    /* Hadoop's. */
    "_temporary", "_logs", "_partition.lst", "_$folder$", "__magic", "__magic_job-*",
    /* Spark's. */
    "_metadata", "_common_metadata", "_spark_metadata", "_started_[0-9]*", "_committed_[0-9]*",
    "_committed_vacuum[0-9]*"};

static bool
starts_with_part(const char *path, const char *pattern)
{
	return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool
is_marker(const char *path)
{
	for (size_t i = 0; *path == '_' && i < LENGTH(markers); i++)
		if (starts_with_part(path, markers[i]))
			return true;
	return false;
}

bool
is_hidden_name(const char *path)
{
	if (*path == '.')
		return !starts_with_part(path, ".") && !starts_with_part(path, "..");
	return is_marker(path) || (*path == '_' && starts_with_part(path, "__MACOSX"));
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
