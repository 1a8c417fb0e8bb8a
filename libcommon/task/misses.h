/* misses.h - the list in which a tracer notes files, and tests of the paths that go in it. */
#pragma once

#include <sys/stat.h>

#include "base/memory.h"
#include "proto/worker_protocol.h"
#include "task/attempt.h"

/* Lines of a kind, a path and a number. One that is written has our path, and the stamp before. */
#define MISSED_ENDING ".missed"

/* Recent hashes, so that few lines are repeated. Empty when zeroed. */
struct recent_lines {
	uint64_t hashes[1024];
};

bool lacks_callers_files(const struct attempt *a);
bool is_recent(struct recent_lines *recent, uint64_t kind, const char *text);
/* If the disk takes no line, it takes no output either. */
void note_miss(const struct attempt *a, uint64_t kind, const char *text, uint64_t number);
/* What follows a directory's name in a path, or NULL if the path is not within it. */
const char *path_below(const char *path, const char *directory);
/* The same for the directories that stand for the caller's. */
const char *below_copies(const struct attempt *a, const char *path);
bool is_cache_path(const char *path);
/* Programs try their user's settings, and each directory of a search path, whatever their work. */
bool is_routine_path(const char *path);
uint64_t stamp_at(const char *path);
/* Other attempts have links to it too. */
bool is_shared_copy(const struct stat *st);
