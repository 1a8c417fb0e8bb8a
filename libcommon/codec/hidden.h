/* hidden.h - the names that hold no data, in a directory, a store or an archive. */
#pragma once

#include <stdbool.h>

/* Does a path start with something that a job leaves beside its output? */
bool is_marker(const char *path);
/* Is it that, a dot file, or the folder that macOS adds to a zip file? . and .. are not. */
bool is_hidden_name(const char *path);
/* The same for an entry of an open directory. */
bool is_hidden_entry(int directory, const char *name);
/* Is any part hidden? */
bool is_hidden_path(const char *path);
