/* fingerprint.h - one hash for all the inputs, from their names and stamps, without opening any. */
#pragma once

#include "cli/options.h"

/* Fails, having read nothing, if an input is a pipe, which cannot be known to be the same. */
int print_fingerprint(const struct options *o, struct error *e) MUST_CHECK;
