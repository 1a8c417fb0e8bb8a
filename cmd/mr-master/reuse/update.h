/*
 * update.h - under --update, an output keeps a record of what it was made from, so that a later
 * run can see that it is current.
 */
#pragma once

#include "mr-master/task_table.h"

/*
 * Call before the job reads anything: an input that changes later then differs from the record.
 * Says on standard error, unless the job is quiet, why an output that exists is or is not current.
 * Sets *inputs to their fingerprint, or to 0 if they have none.
 */
bool update_is_current(struct task_table *t, uint64_t *inputs);
/* Add the record to a staged output that is otherwise whole, if it can ever be current. */
int update_record(struct task_table *t, uint64_t inputs, struct error *e) MUST_CHECK;
