/* protocol.h - what messages and journals say of attempts. See mr-protocol(5). */
#pragma once

#include "base/message.h"
#include "plan/watch.h"
#include "proto/counters.h"

enum { PROTOCOL_VERSION = 2, PROGRESS_WHOLE = 1000000 };
/* A reducer that fetches its input reports this much once it has it all, and not before. */
enum { PROGRESS_COPIED = PROGRESS_WHOLE / 3 };
/* No line is longer. The longest hold an attempt's counters. */
#define MESSAGE_MOST (2 * MIB)

struct attempt_id {
	enum phase phase;
	uint32_t task, number;
};

struct name {
	char text[32];
};

/* As in "map-00012", and "map-00012.0". */
struct name task_name(struct attempt_id id);
struct name attempt_name(struct attempt_id id);
/* Takes either. *has_number says which it was. */
bool parse_name(const char *text, struct attempt_id *id, bool *has_number);
/* Takes the name of an attempt's file, such as "map-00012.0.segment". */
bool parse_segment_name(const char *file, struct attempt_id *id);

static inline bool
same_attempt(struct attempt_id a, struct attempt_id b)
{
	return a.phase == b.phase && a.task == b.task && a.number == b.number;
}

struct job_option {
	const char *name, *value;
};

struct phase_progress {
	uint32_t tasks, finished, running;
	double fraction;
};

struct job_progress {
	struct phase_progress phases[PHASE_COUNT];
	uint64_t size; /* of the input so far */
	bool input_ended;
};

/* A "run" line. The strings lie in the line that it was read from. */
struct assignment {
	struct attempt_id id;
	uint64_t memory; /* for all its processes */
	uint32_t slots, partitions;
	uint64_t size;       /* of its input; 0 if not known */
	bool packed;         /* its input needs decoders */
	bool skipping;       /* it is to find and leave out bad records */
	const char *input;   /* the file that lists its pieces or segments */
	const char *output;  /* its segment or part */
	const char *results; /* a directory for its side files and its list of what it skipped */
	const char *work;    /* how the names of its log and its other scratch files start */
	const char *host;    /* "", or the other machine that it runs on */
	bool direct; /* that machine writes the results at these paths, on a shared file system */
	uint32_t parts; /* if above 1, each reduce task has so many partitions, as side files */

	/* Not sent. */
	const char *directory;   /* where its commands run, if its guard has made one */
	const char *key, *token; /* NULL, or what lets it ask other machines for its input */
	bool counts_keys;        /* someone will be shown the largest */
	bool unsynced;           /* its results are to be copied, and synced where they arrive */
};

static inline uint32_t
first_partition(const struct assignment *reducer)
{
	return reducer->id.task * MAX(reducer->parts, 1);
}

static inline uint32_t
partition_count(const struct assignment *reducer)
{
	return reducer->parts > 1
	           ? MIN(reducer->parts, reducer->partitions - first_partition(reducer))
	           : 1;
}

#define SIDE_FILES "/files"
#define SKIPPED_LIST "/skipped"
#define OUTPUT_NAME "/output"
#define PIECES_ENDING ".pieces"
#define SEGMENT_ENDING ".segment"
#define SHIPPED_ENDING ".shipped"
#define RESULTS_ENDING ".results"
#define INBOX_ENDING ".inbox"
/* The inbox of all attempts that have none of their own. It points to a directory of results. */
#define SHARED_INBOX "shared"
/* The list that has the pieces of many tasks, and what marks an offset as one in that. */
#define SHARED_PIECES "shared"
#define SHARED_PIECES_MARK (UINT64_C(1) << 62)
#define LOG_ENDING ".log"
#define DEBUG_ENDING ".debug"

enum ending_kind { ENDED_DONE, ENDED_FAILED, ENDED_KILLED, ENDING_COUNT };
extern const char *const ending_names[ENDING_COUNT];

/* An "ended" line. */
struct outcome {
	struct attempt_id id;
	enum ending_kind kind;
	enum fault fault;
	const char *cause, *status; /* why it failed; the last that its command reported */
	uint64_t milliseconds, cpu_milliseconds, peak_bytes;
	uint64_t digest; /* of its segment */
	struct counters counters;
	const char *segment; /* the label of one that it could not read; else "" or NULL */
	bool is_disk_full;   /* that is its FAULT_SYSTEM */
};
