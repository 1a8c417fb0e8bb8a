/* peer.h - a client of mr-shuffle-serve. The requests are in mr-protocol(5). */
#pragma once

#include "net/channel.h"

/* What lets one of a job's processes ask its servers for things. */
struct pass {
	const char *key_file, *token;
	double seconds;      /* the longest wait for a server; 0 for none */
	struct keyring keys; /* loaded when first needed; the owner frees them */
};

int pass_load(struct pass *p, struct error *e) MUST_CHECK;

struct peer {
	struct channel channel;
	struct pass *pass;
	struct address address;
	bool is_proven; /* it has answered since it was dialled */
};

struct peer peer_new(struct pass *pass);
static inline bool
peer_is_open(const struct peer *p)
{
	return p->channel.connection.fd >= 0;
}

/* Connect to a server, unless the connection to it is still good. */
int peer_open(struct peer *p, const char *address, struct error *e) MUST_CHECK;
/* Queue a request. The words after the token are given as to words_add. */
#define peer_ask(p, verb, shape, ...)                                                              \
	channel_say(&(p)->channel, "ss" shape, verb, (p)->pass->token, __VA_ARGS__)

enum answer { ANSWER_OK, ANSWER_SAMPLE, ANSWER_REFUSED };

/*
 * Read the next answer, whose bytes the channel then gives. A refusal is in e, and the connection
 * stays good. After -1 it is closed.
 */
int peer_answer(struct peer *p, struct error *e) MUST_CHECK;
void peer_close(struct peer *p);

/* How long to wait before another try, after so many failures in a row. */
double back_off_seconds(unsigned failures);
void back_off(unsigned failures);
