/* skipping.h - run a mapper over a stretch of input, less the records on which it fails. */
#pragma once

#include "os/sink.h"
#include "stage/stage.h"

int map_skipping(const struct options *o, const struct command *mapper, struct stage_input *in,
                 struct sink *out, struct error *e) MUST_CHECK;
