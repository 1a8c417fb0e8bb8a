/* reducer.h - run the user's reducer over a reduction: once, or once for each key. */
#pragma once

#include "output/output.h"
#include "sort/reduction.h"

int run_reducer(const struct options *o, const char *text, struct reduction_plan plan,
                struct output *out, struct error *e) MUST_CHECK;
