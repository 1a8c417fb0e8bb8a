/* publish.h - put the committed parts together, and make the output appear in one step. */
#pragma once

#include "task_table.h"

/* Write the list of all that the job has left out, as _SKIPPED has it. */
int list_skipped(struct task_table *l, int fd, const char *name, struct error *e) MUST_CHECK;
/* After a failure the output is as it was. */
int publish(struct task_table *l, bool has_skipped, struct error *e) MUST_CHECK;
