/* seeds.h - hash what every task of a phase depends on but tracing cannot see, such as options. */
#pragma once

#include "mr-master/job_dirs.h"

#define SEEDS_DIFFER "the options, the directory, the shipped files or mr's version have changed"

void choose_seeds(const struct job_dirs *job, uint64_t seeds[PHASE_COUNT]);
