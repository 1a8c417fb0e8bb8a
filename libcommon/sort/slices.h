/* slices.h - write out a reduction on several threads, each merging a slice of the keys. */
#pragma once

#include "os/sink.h"
#include "sort/reduction.h"

/* Uses fewer threads, or only the caller's, where memory or the kind of data allows no more. */
int write_in_slices(const struct reduction_plan *plan, size_t threads, struct sink *out,
                    struct error *e) MUST_CHECK;
