/* move_tree.h - bring files from one place into another, never replacing one. */
#pragma once

#include <time.h>

#include "base/error.h"

enum move_flags {
	MOVE_COPY = 1,     /* leave the originals */
	MOVE_APPEND = 2,   /* add a file to one of the same name, which is otherwise an error */
	MOVE_UNSYNCED = 4, /* the copies need not survive a crash */
	MOVE_TIMES = 8,    /* files keep their times of modification */
};

/* As rename, but fail with EEXIST rather than replace, on any file system. */
int rename_new(const char *from, const char *to);
int set_modified(const char *path, struct timespec time);
/* A directory must be writable to be moved, or to have files moved out of it or into it. */
int make_movable(const char *root, struct error *e) MUST_CHECK;
/* Move a file or tree, merging directories. Whatever this writes, or adds names to, is synced. */
int move_tree(const char *from, const char *to, unsigned flags, struct error *e) MUST_CHECK;
/* For what will only be read: a symbolic link, or a copy on a file system that has none. */
int link_or_copy(const char *target, const char *path, struct error *e) MUST_CHECK;
