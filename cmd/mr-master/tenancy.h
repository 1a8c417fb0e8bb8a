/* tenancy.h - a job that a standing master has started, and that lives in a directory of its state.
 */
#pragma once

#include "place.h"

/* Take on the job's streams, and make its options: ours, and then those that were submitted. */
int tenancy_enter(const struct options *ours, struct options *job, struct error *e) MUST_CHECK;
/* Make the snapshot ready for the master's own worker, and the options that go with it. */
int tenancy_localise(const struct place *p, struct options *here, struct error *e) MUST_CHECK;
/* Note which directory is about to become the output, so that a later run can tell that it has. */
int tenancy_note_output(const struct place *p, const char *staged, struct error *e) MUST_CHECK;
bool tenancy_has_published(const struct place *p);
/* Copy the journal and the logs into the job's directory, before the place is closed. */
void tenancy_archive(const struct place *p);
