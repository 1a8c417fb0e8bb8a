/*
 * renames.h - know a file again under another name, as after logrotate.
 *
 * A rename sets a file's time of change, which is all that shows an edit whose size and time of
 * modification were put back. So a renamed file is known only if its bytes are the same too.
 */
#pragma once

#include "input/piece.h"
#include "mr-master/task_table.h"

/* Hashes of what the fingerprint leaves out, so that a file may be renamed. 0 is not known. */
struct input_state {
	uint64_t names, digest;
};

/* Can a map's output be reused if the piece's file has only been renamed? */
static inline bool
may_be_renamed(const struct plan *plan, const struct piece *p)
{
	return plan->output.reuse != NULL && !plan->commands.per_file && !p->in_store &&
	       p->host == NULL;
}

/* How a map's input stands. Its bytes are read, and a digest taken, only if asked for. */
struct input_state input_state(const struct task_table *t, uint32_t task, bool with_digest);
