/*
 * claim.h - private directories that belong to a run for as long as it holds their lock.
 *
 * The kernel frees the lock however the run ends, so a free lock means a dead owner.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Make the directory if need be, and return the descriptor that holds its lock. A live owner is a
 * FAULT_BUSY. */
int claim_directory(const char *path, struct error *e) MUST_CHECK;
/* Remove all in a claimed directory but its lock and the names that kept, if not NULL, accepts. */
void claim_clear(const char *path, bool (*kept)(const char *name, void *context), void *context);
/* Remove a claimed directory, and close its lock. */
void claim_remove(const char *path, int *lock);
