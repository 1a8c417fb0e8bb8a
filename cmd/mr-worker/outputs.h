/* outputs.h - pass on to reducers where the maps' outputs are, and to the master what they miss. */
#pragma once

#include "master_conn.h"

/* The list is a file of the lines that mr-fetch reads, and each reducer has its offset in it. */
struct outputs {
	struct master_conn *master;
	const struct strings *directories;
	char *path; /* NULL until the first message */
	int fd;
	uint64_t size, lines_due;
	struct buffer unwritten;
	struct event *flush;
	struct follower *followers;
};

/* Act on "output", "count" or "await". */
int outputs_receive(struct outputs *o, const struct to_worker *m, struct error *e) MUST_CHECK;
/* Start to feed the list to a reducer, on a socket that this takes. */
struct follower *outputs_follow(struct outputs *o, int socket);
/* Accepts NULL. */
void outputs_unfollow(struct follower *f);
/* Give each reducer what it has not had, as far as it takes it. */
void outputs_feed(struct outputs *o);
void outputs_close(struct outputs *o);
