/* advice.h - what to do about the usual mistakes. */
#pragma once

#include "proto/protocol.h"

/* Append a line to a failure's report for each likely cause. */
void add_advice(struct buffer *report, const struct plan *plan, const struct outcome *outcome);
/* The same for the one cause that any of our own steps can meet. */
void advise_on_space(struct buffer *report, bool is_full);
/* Warn of a job that will run, but probably not as meant. */
void warn_of_mistakes(const struct plan *plan);
