/* tracing.h - which of a job's attempts are traced, so that their work can be taken over. */
#pragma once

#include "proto/protocol.h"

/* Among an attempt's results. */
#define DEPENDENCIES_NAME "/dependencies"

/* Tracing costs time, so it is done only where a later run may want the work. */
bool is_traced(const struct plan *plan, enum phase phase);
/* The real paths that the job makes among the user's files. */
struct strings made_paths(const struct plan *plan, const struct watch *watch);
/* Fail, and say what has changed, unless the job's commands would find all as the text has it. */
int check_dependencies(const struct plan *plan, const struct watch *watch, struct bytes text,
                       struct error *e) MUST_CHECK;
