/*
 * worker_protocol.h - messages between a worker and a job's master, and between a node agent and
 * its pool. mr-protocol(5) explains each field.
 */
#pragma once

#include "proto/protocol.h"

struct cluster_setup {
	const char *key;
	uint16_t port;
	bool is_wide, keeps;
	const char *output, *manifest, *probe, *probe_text;
};

/* A node agent is to start a worker for a job. */
struct worker_order {
	const char *job, *user, *key;
	uint16_t port;
	uint32_t node;
	const char *host;
};

struct to_worker {
	enum to_worker_kind {
		TO_WORKER_JOB = 1,
		TO_WORKER_OPTION,
		TO_WORKER_RUN,
		TO_WORKER_KILL,
		TO_WORKER_ERROR, /* it is refused; a worker of any version prints this */
		TO_WORKER_VARIABLE,
		TO_WORKER_NAME,
		TO_WORKER_CLUSTER,
		TO_WORKER_UPLOAD,
		TO_WORKER_PIECE,
		TO_WORKER_OFFER,
		TO_WORKER_SPLIT,
		TO_WORKER_CHECK,
		TO_WORKER_COUNT,
		TO_WORKER_SERVER,
		TO_WORKER_OUTPUT,
		TO_WORKER_MISSING,
		TO_WORKER_AWAIT,
		TO_WORKER_BYE,
		TO_WORKER_POOL, /* from here on, from a pool */
		TO_WORKER_OPEN,
		TO_WORKER_CLOSE
	} kind;
	union {
		const char *job; /* job, close */
		struct job_option option;
		const char *variable, *name;
		struct assignment run;
		struct attempt_id attempt; /* kill, offer */
		struct refusal error;
		struct cluster_setup cluster;
		struct bytes words; /* piece, split: escaped, with tabs; a string once read */
		struct {
			struct attempt_id id;
			struct bytes dependencies;
		} check;
		uint64_t count;    /* count, await */
		const char *probe; /* upload */
		struct {
			uint32_t number;
			const char *address;
		} server;
		struct {
			struct attempt_id id;
			uint32_t server;
		} output;
		struct {
			uint32_t task;
			bool is_final;
		} missing;
		bool keep;        /* bye */
		uint32_t timeout; /* pool */
		struct worker_order open;
	};
};

struct hello {
	uint32_t slots;
	uint64_t memory;
	bool is_remote; /* only then is the rest sent */
	const char *name, *dialled;
	uint32_t phase_slots[PHASE_COUNT], node;
	uint64_t machine_memory;
};

struct attempt_progress {
	struct attempt_id id;
	uint32_t millionths;
	uint64_t size;
	struct bytes status;
	bool has_counters;
	struct counters counters;
};

enum miss_kind {
	MISS_UNSHIPPED, /* --file would put it where the command looked */
	MISS_OUTSIDE,   /* it would not */
	MISS_ROUTINE,   /* programs look there whatever their work, but this attempt has failed */
	MISS_LISTING,   /* of a directory that may have more names at the caller's */
	MISS_UNTRACED,  /* nothing is known, and the text says why */
	MISS_WRITTEN,   /* on a disk of the worker's own */
	MISS_KINDS
};

/* What a command did not find. */
struct miss {
	struct attempt_id id;
	enum miss_kind kind;
	const char *text; /* its path at the caller's */
	uint64_t names;   /* how many a listing gave */
};

struct node_offer {
	const char *name, *user;
	uint32_t slots;
	uint64_t memory, machine_memory;
};

struct from_worker {
	enum from_worker_kind {
		FROM_WORKER_HELLO = 1,
		FROM_WORKER_PROGRESS,
		FROM_WORKER_ALIVE,
		FROM_WORKER_ENDED,
		FROM_WORKER_HAVE,
		FROM_WORKER_READY,
		FROM_WORKER_CHECKED,
		FROM_WORKER_UNFIT,
		FROM_WORKER_LOG,
		FROM_WORKER_UNFETCHED,
		FROM_WORKER_MISSED,
		FROM_WORKER_PIECE,
		FROM_WORKER_SPLIT,
		FROM_WORKER_NODE, /* from here on, to a pool */
		FROM_WORKER_CLOSED
	} kind;
	union {
		struct hello hello;
		struct attempt_progress progress;
		struct outcome ended;
		struct miss missed;
		struct {
			struct attempt_id id;
			uint64_t digest;
		} have;
		struct {
			uint16_t port;
			bool shares_output;
		} ready;
		struct {
			struct attempt_id id;
			uint64_t hash;
			const char *objection;
		} checked;
		const char *cause; /* unfit */
		struct {
			struct attempt_id id;
			const char *ending; /* LOG_ENDING or DEBUG_ENDING */
			struct bytes text;
		} log;
		struct {
			const char *id, *cause;
		} unfetched;
		struct bytes words; /* piece */
		struct {
			bool failed;
			enum fault fault;
			const char *cause;
		} split;
		struct node_offer node;
		struct {
			const char *job;
			uint16_t port;
			const char *cause;
		} closed;
	};
};

extern const struct schema to_worker_schema, from_worker_schema;

/* Free the counters of one that was read. */
void from_worker_free(struct from_worker *m);
