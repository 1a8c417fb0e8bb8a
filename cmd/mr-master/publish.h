/* publish.h - put the committed parts together, and make the output appear in one step. */
#pragma once

#include "ledger.h"

/* Write the list of all that the job has left out, as _SKIPPED has it. */
int list_skipped(struct ledger *l, int fd, const char *name, struct error *e) MUST_CHECK;
/* After a failure the output is as it was. */
int publish(struct ledger *l, bool has_skipped, struct error *e) MUST_CHECK;
