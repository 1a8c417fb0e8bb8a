/* master_conn.h - a worker's connection to its master, and what the worker offers there. */
#pragma once

#include "net/async_conn.h"
#include "proto/worker_protocol.h"

struct master_conn {
	const struct plan *machine; /* this machine's slots, memory, scratch, port and cache */
	const char *name;           /* of this machine, as the master is to know it */
	uint32_t node;              /* its number in a pool, or 0 */
	const char *dialled;        /* the master's host; NULL unless it is reached over TCP */
	struct error *error;

	struct event_base *base;
	struct async_conn *conn;
	bool has_sent; /* since the last tick */
	bool has_failed;
};

/* As in MASTER_SEND(master, FROM_WORKER_UNFIT, .cause = text). */
#define MASTER_SEND(master, ...) master_conn_send(master, MESSAGE(from_worker, __VA_ARGS__))
void master_conn_send(struct master_conn *master, struct typed_line message);
/* Send the master the reason why we cannot go on, and end the event loop. */
void master_conn_give_up(struct master_conn *master, const struct error *e);
