/* splitter.h - run mr-split, and file its pieces by task as they come. */
#pragma once

#include "input/piece.h"
#include "ledger.h"
#include "net/link.h"

struct splitter {
	struct ledger *ledger;
	/* Called after each task has been added to the ledger, and at the end. */
	void (*notify)(void *context);
	void *context;
	bool ended;
	int result;
	struct error error;
	uint64_t total_size; /* with compressed input counted as it is likely to unpack */

	pid_t pid;
	struct meter *meter;
	struct link *pieces;
	int fd; /* of the open task's file */
	struct buffer waiting;
	uint64_t fingerprint;
};

/* Add mr-split's arguments. spared may be NULL. */
void splitter_arguments(const struct options *o, uint64_t slots, const char *spool,
                        const char *spared, struct strings *argv);
/* The first three members are the caller's to set, and the rest zeroed. Stop it even on failure. */
int splitter_start(struct splitter *s, struct event_base *base, uint64_t slots, struct error *e)
    MUST_CHECK;
void splitter_stop(struct splitter *s);
/* Remove what was spooled for a task that will never run again. */
void splitter_release(const struct splitter *s, uint32_t task);

typedef void piece_visitor(const struct piece *p, void *context);
int visit_pieces(const struct ledger *l, uint32_t task, piece_visitor *visit, void *context,
                 struct error *e) MUST_CHECK;
