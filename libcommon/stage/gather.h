/* gather.h - join the chunks of small files, so that each does not cost a write and a wake-up. */
#pragma once

#include "os/sink.h"

/* As sink_filter. */
int filter_gathered(struct sink *s, const struct command *command, struct stream *input,
                    struct error *e) MUST_CHECK;
