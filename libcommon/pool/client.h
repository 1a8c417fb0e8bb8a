/* client.h - ask a standing master for things. mr-protocol(5) lists the requests. */
#pragma once

#include <stdio.h>

#include "cli/options.h"
#include "net/blocking_conn.h"
#include "status/progress.h"
#include "task/work_dirs.h"

struct client {
	const char *addresses;
	struct keyring keys;
	struct blocking_conn conn;
};

/* Of --master or MR_MASTER; NULL if there is none. */
const char *master_addresses(const struct options *o);
/* Nothing is dialled yet. Close it even on failure. */
int client_open(struct client *c, const struct options *o, struct error *e) MUST_CHECK;
void client_close(struct client *c);

/* Given each line of an answer that is not text, without its first word. */
typedef void answer_visitor(const char *kind, struct tsv_line *line, void *context);

struct answer_taker {
	FILE *text;            /* where the answer's text goes */
	answer_visitor *visit; /* may be NULL */
	void *context;
};

/*
 * Send a line, given as to tsv_add, and take the answer. If the master goes away before any text
 * has come, the request is made again, and the visitor is first told "again".
 */
int client_ask(struct client *c, struct answer_taker program_mask, struct error *e,
               const char *shape, ...) MUST_CHECK;

/* Show its progress, pass on what it prints, and fail as it does. */
int client_wait(struct client *c, const struct options *o, const char *id, struct error *e)
    MUST_CHECK;
/* Submit a job. Then print its id, once the master cannot lose it, or else wait for it. */
int client_run_job(const struct options *o, struct error *e) MUST_CHECK;
