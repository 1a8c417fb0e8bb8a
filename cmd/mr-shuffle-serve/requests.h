/* requests.h - answer a client's requests. mr-protocol(5) lists them. */
#pragma once

#include "net/blocking_conn.h"

struct serve_settings {
	const struct strings *directories;
	const char *token;
	uint64_t memory;
	double timeout; /* the longest wait for a client; 0 for none */
};

/* Answer one line. -1 means that the connection can carry no more. */
int answer_request(const struct serve_settings *s, struct blocking_conn *c, struct tsv_line *line,
                   struct error *e) MUST_CHECK;
