/* own_paths.h - the files outside its directories that a job's command writes. */
#pragma once

#include "cli/options.h"

/* Add those that exist: --report, --counters, --own-file, standard output and standard error. */
void add_own_paths(const struct options *o, struct strings *paths);
