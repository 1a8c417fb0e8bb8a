/* requests.h - answer a client's requests. mr-protocol(5) lists them. */
#pragma once

#include "job/options.h"
#include "net/channel.h"

/* Answer one line. -1 means that the connection can carry no more. */
int answer_request(const struct options *o, struct channel *c, struct words *line, struct error *e)
    MUST_CHECK;
