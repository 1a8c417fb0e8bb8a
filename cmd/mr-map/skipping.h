/* skipping.h - run a mapper over a stretch of input, less the records on which it fails. */
#pragma once

#include "base/sink.h"
#include "job/stage.h"

int map_skipping(const struct options *o, const struct command *mapper, struct stage_input *in,
                 struct sink *out, struct error *e) MUST_CHECK;
