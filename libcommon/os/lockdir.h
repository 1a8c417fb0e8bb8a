/*
 * lockdir.h - directories that belong to one process for as long as it lives.
 *
 * The holder locks a file in the directory. The kernel frees the lock however the holder ends, so
 * where every machine sees that lock, a free lock means a dead holder.
 *
 * Some file systems keep locks to one machine, or have none. So the holder also makes a mark: an
 * empty file whose name gives its process and its machine. It makes its own before it looks for
 * those of others, so of two that come at once at least one sees the other, and gives way.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define LOCKDIR_LOCK "lock"
/* A holder's mark adds ".PID.HOST". As it is, it shows that the directory was claimed once. */
#define LOCKDIR_MARK ".mr-claim"

/*
 * Make the directory if need be, and return the descriptor that holds its lock. A holder that may
 * be alive is a FAULT_BUSY. path is absolute, and has no links.
 */
int lockdir_acquire(const char *path, struct error *e) MUST_CHECK;
/* Has another machine claimed it, and not given it up? */
bool is_locked_elsewhere(const char *path);
/* Remove all in a claimed directory but the claim and the names that kept, if not NULL, accepts. */
void lockdir_clear(const char *path, bool (*kept)(const char *name, void *context), void *context);
/* Give up a directory that is to stay, if *lock is open. */
void lockdir_release(const char *path, int *lock);
/* Remove a claimed directory, and close its lock. */
void lockdir_remove(const char *path, int *lock);
