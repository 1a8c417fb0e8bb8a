/* output.h - the lines that mr-map or mr-reduce prints: plain, compressed, or in a file for each
 * key. */
#pragma once

#include "key/key_field.h"
#include "os/sink.h"
#include "plan/plan.h"

/* Where a key is stored, and after it some of its lines. */
struct waiting_run {
	uint32_t at, key_size, size;
};

struct output_target {
	const struct plan *plan;
	int fd; /* stays the caller's */
	const char *name;
	const char *directory; /* for files that are named by their keys */
	bool in_job, sync;
	bool is_lines; /* even under --format bytes, since they go on to be sorted */
	struct task_stats *stats;
};

struct output {
	struct sink sink;
	struct compressor *compressor;
	struct buffer pending, packed; /* bytes for the descriptor, before and after compression */

	/* For --output-by-key. */
	char *directory;
	const char *ending;
	bool syncs_directory, in_job;
	struct sort_spec spec;
	uint32_t fields_after_key; /* 0, or the key is all of a line but so many last fields */
	struct key_field key_field;
	uint64_t keyless_lines;    /* before the first that had the key's field */
	struct buffer partial;     /* the start of a line */
	struct buffer key, path;   /* of the open file */
	struct buffer label, name; /* of the current line's key */
	struct buffer waiting;     /* lines for other files */
	struct waiting_run *runs;
	size_t run_count;
	bool key_is_fixed;
};

/* In a job, files by key are kept apart from side files, in a directory whose name adds this. */
#define KEY_FILES_ENDING "-by-key"

/* What the names of compressed files end in. */
const char *compression_ending(enum compression compression);
/* The allocated path of a partition's file. */
char *part_path(const char *directory, uint32_t partition, enum compression compression);

/* spec says where the keys are in what is written. Close it even on failure. */
int output_open(struct output *out, const struct output_target *t, const struct sort_spec *spec,
                enum counter counter, struct error *e) MUST_CHECK;
/* Under --output-by-key: all that is written from now on is this key's, whatever it looks like. */
int output_fix_key(struct output *out, struct bytes key, struct error *e) MUST_CHECK;
/* Takes the result of writing, and returns it unless finishing fails. */
int output_close(struct output *out, int result, struct error *e) MUST_CHECK;
