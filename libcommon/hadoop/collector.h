/* collector.h - where a task's pairs go: into the shuffle, or into a part. */
#pragma once

#include "hadoop/setup.h"

/* A compressed part is written as a side file of that name, and any other to standard output. */
int collect(const struct setup *s, enum role role, struct pairs *pairs, const char *part_path,
            uint64_t *count, struct error *e) MUST_CHECK;
/* The part of a task that has nothing to say. */
int collect_nothing(const struct setup *s, const char *part_path, struct error *e) MUST_CHECK;
