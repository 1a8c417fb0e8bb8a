/* localise.h - make a job's files ready on a machine that is not its master's. */
#pragma once

#include "cli/options.h"
#include "ship/cache.h"

/* Make all that the manifest with that digest lists, in the job's directory. It may take long. */
int localise(struct cache *c, const char *manifest, const char *directory, struct error *e)
    MUST_CHECK;
/*
 * Afterwards, and quickly: the job's options for this machine. They have its scratch directories,
 * and its paths in their commands. Free them even on failure.
 */
int localised_options(const struct options *job, const struct strings *directories,
                      struct options *here, struct error *e) MUST_CHECK;
