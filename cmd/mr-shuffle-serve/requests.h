/* requests.h - answer a client's requests. mr-protocol(5) lists them. */
#pragma once

#include "cli/options.h"
#include "net/blocking_conn.h"

/* Answer one line. -1 means that the connection can carry no more. */
int answer_request(const struct options *o, struct blocking_conn *c, struct tsv_line *line,
                   struct error *e) MUST_CHECK;
