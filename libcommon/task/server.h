/* server.h - the mr-shuffle-serve that a master or a worker keeps beside its job directories. */
#pragma once

#include "cli/options.h"

/* What OpenSSL adds to a process. */
#define TLS_MEMORY (8 * MIB)
#define SERVER_LEAST_MEMORY (16 * MIB)
/* In a job's first directory: the key of all its servers. */
#define JOB_KEY_NAME "/key"

/* Its part of a machine's memory. */
static inline uint64_t
server_memory(uint64_t memory)
{
	return MIN(MAX(memory / 32, SERVER_LEAST_MEMORY), 136 * MIB);
}

/* What a master or a worker with a server needs for itself and that. */
static inline uint64_t
cluster_overhead(uint64_t memory)
{
	return server_memory(memory) + TLS_MEMORY + 4 * MIB;
}

/* The socket outlives the process, so that another can take its place at the same address. */
struct server {
	int listener;
	uint16_t port;
	pid_t pid;
	struct strings argv;
};

/* Store the job's key, listen on host, and start it. Stop it even on failure. */
int server_start(struct server *s, const struct options *o, const char *host, const char *job,
                 const char *secret, const struct strings *directories, struct error *e) MUST_CHECK;
/* If it has been killed, start another. */
int server_watch(struct server *s, struct error *e) MUST_CHECK;
/* Accepts one that is zeroed. */
void server_stop(struct server *s);
