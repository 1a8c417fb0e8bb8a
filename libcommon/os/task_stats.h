/*
 * task_stats.h - what the stages of an attempt have done so far.
 *
 * A worker gives each attempt a meter in shared memory, so that counting costs a stage no system
 * call and the figures outlive a stage that crashes. A stage run by hand has its own.
 */
#pragma once

#include <stdatomic.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

#define METER_VARIABLE "MR_METER_FD"

/* Each count of records is followed by their bytes, as meter_count expects. */
enum counter {
	MAP_INPUT_RECORDS,
	MAP_INPUT_BYTES,
	MAP_OUTPUT_RECORDS,
	MAP_OUTPUT_BYTES,
	COMBINE_INPUT_RECORDS,
	COMBINE_INPUT_BYTES,
	COMBINE_OUTPUT_RECORDS,
	COMBINE_OUTPUT_BYTES,
	SPILLS,
	SPILLED_RECORDS,
	SPILLED_BYTES,
	SEGMENT_RECORDS,
	SEGMENT_BYTES,
	MERGES,
	MERGED_RECORDS,
	MERGED_BYTES,
	REDUCE_INPUT_KEYS,
	REDUCE_INPUT_RECORDS,
	REDUCE_INPUT_BYTES,
	REDUCE_OUTPUT_RECORDS,
	REDUCE_OUTPUT_BYTES,
	FETCHED_OUTPUTS,
	FETCHED_BYTES,
	FETCHED_TO_DISK,
	FETCH_CONNECTIONS,
	FETCH_FAILURES,
	SERVED_INPUT_BYTES,
	HOST_LOCAL_MAPS,
	RACK_LOCAL_MAPS,
	OFF_RACK_MAPS,
	SKIPPED_RECORDS,
	SKIPPED_FILES,
	KEYLESS_MAP_RECORDS,
	KEYLESS_OUTPUT_RECORDS,
	COUNTER_COUNT,
	NO_COUNTER
};

enum { LARGEST_KEYS = 5, METER_STAGES = 4 };

struct large_key {
	uint64_t records;
	uint32_t size;
	char text[100];
};

/* A reducer that fetches has three steps, each a third of its progress. Any attempt may deliver. */
enum step { STEP_ONLY, STEP_COPY, STEP_MERGE, STEP_REDUCE, STEP_DELIVER };

struct meter {
	_Atomic uint64_t counters[COUNTER_COUNT];
	_Atomic uint64_t done, total; /* progress, in bytes of input */
	_Atomic uint64_t pulse;       /* changes whenever bytes move */
	_Atomic enum step step;
	/* Where the pipe that feeds the user's command can be found under /proc. */
	_Atomic pid_t feeder;
	_Atomic int feed_fd;
	_Atomic uint32_t stage_count, stages_done;
	atomic_bool wants_log;
	bool needs_no_tracer; /* the attempt was ended for that, and the failure says why */
	_Atomic pid_t stages[METER_STAGES];
	_Atomic uint32_t task_limit; /* unless it is 0, mr-split spools no task from this one on */
	uint64_t descriptor_limit;   /* 0, or the soft limit that a stage is to go back to */
	uint64_t digest;             /* of the segment that was written */
	struct large_key largest[LARGEST_KEYS];
	/* The first failure is the cause; the ones after it are its effects. */
	atomic_bool failed;
	struct error failure;
};

/* This process's meter. */
extern struct meter *meter;

/* Switch to the meter that METER_VARIABLE names, if any, and hide it from our children. */
void meter_attach(void);
/* Is this process a stage of a job, rather than one run by hand? */
bool meter_is_shared(void);
/* A new shared meter, and the descriptor by which a child attaches to it. */
struct meter *meter_create(int *fd, struct error *e);
/* Add the setting that leads children to a meter, whose descriptor they then inherit. */
void meter_share(int fd, struct strings *settings);
void meter_destroy(struct meter *m);

static inline void
meter_add(enum counter counter, uint64_t n)
{
	meter->counters[counter] += n;
	meter->pulse++;
}

/* Count records and their bytes, unless the counter is NO_COUNTER. */
void meter_count(enum counter records, uint64_t count, uint64_t bytes);
/* The same for a chunk of terminated records. */
void meter_count_chunk(enum counter records, struct bytes chunk, char terminator);
/* Change a stage's task_limit; and in the stage, wait until that allows a task. */
void meter_limit_tasks(struct meter *m, uint32_t limit);
void meter_await_task(uint64_t task);
void meter_fail(struct meter *m, const struct error *e);

const char *counter_name(enum counter counter);
/* Keep key among the largest, which are in falling order, if it is one of them. */
void rank_key(struct large_key largest[LARGEST_KEYS], struct bytes key, uint64_t records);

static inline struct bytes
large_key_text(const struct large_key *key)
{
	return (struct bytes){key->text, MIN(key->size, sizeof key->text)};
}
