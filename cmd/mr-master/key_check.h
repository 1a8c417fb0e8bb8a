/* key_check.h - fail a job that has lines, but none with its key's field. */
#pragma once

#include "task_table.h"

/* Judge by the counters of all committed tasks, unless some map has still to finish. */
int check_key_fields(struct task_table *t, struct error *e) MUST_CHECK;
