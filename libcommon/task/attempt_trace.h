/* attempt_trace.h - trace an attempt's stages, and put their dependencies among its results. */
#pragma once

#include "task/attempt.h"
#include "trace/tracer.h"

/* Call start, under a tracer if the attempt has one. It may add to the stages' settings. */
int attempt_trace_start(struct tracer *t, const struct attempt *a, struct strings *settings,
                        process_starter *start, void *context, struct error *e) MUST_CHECK;
/* Takes how the attempt's commands ended, and returns how it has. */
enum ending_kind attempt_trace_finish(struct tracer *t, const struct attempt *a,
                                      enum ending_kind kind, struct error *e);
