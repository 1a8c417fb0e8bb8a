/* options.h - the one table of options, and the job that they describe. */
#pragma once

#include "codec/compress.h"
#include "key/sort_spec.h"
#include "os/command.h"
#include "record/format.h"

/* Who takes an option, as bits. */
enum program_mask {
	SPLIT = 1 << 0,
	MAP = 1 << 1,
	SPILL = 1 << 2,
	MERGE = 1 << 3,
	REDUCE = 1 << 4,
	CAT = 1 << 5,
	WORKER = 1 << 6,
	MASTER = 1 << 7,
	JOB = 1 << 8,
	FETCH = 1 << 9,
	SERVE = 1 << 10,
	POOL = 1 << 11,
	/* Parts that stages play in a job, for options that are handed on to them. */
	READER = 1 << 12, /* reads the pieces */
	WRITER = 1 << 13, /* writes a part of the output */
	UNSEEN = 1 << 14, /* gets --env through variables, which other users cannot read */
};

enum phase { PHASE_MAP, PHASE_REDUCE, PHASE_COUNT };

static inline const char *
phase_name(enum phase phase)
{
	return phase == PHASE_MAP ? "map" : "reduce";
}

enum priority {
	PRIORITY_VERY_HIGH,
	PRIORITY_HIGH,
	PRIORITY_NORMAL,
	PRIORITY_LOW,
	PRIORITY_VERY_LOW
};
#define PRIORITIES "very-high|high|normal|low|very-low"

struct tsv_line;
const char *priority_name(enum priority priority);
enum priority take_priority(struct tsv_line *line);

/* With a number after it, a variable that stands for a --env. */
#define SETTING_VARIABLE "MR_SETTING_"

#define SPLIT_NEVER UINT64_MAX
#define REDUCERS_AUTO UINT64_MAX
#define UNSET UINT64_MAX

struct input_path {
	const char *path;
	bool is_list;    /* it names the inputs: --files-from */
	uint32_t mapper; /* how many -m came before it; for an operand, more than there are */
};

struct option_spec;
struct given {
	const struct option_spec *spec;
	char *value; /* "" for a flag */
};

/* Sizes and counts that were not given are 0, except where options_new says otherwise. */
struct options {
	struct given *given;
	size_t given_count;
	struct strings operands;

	struct input_path *inputs;
	size_t input_count;
	struct format format;
	struct buffer record_separator;
	uint64_t split_size, split_records, even, first_input, input_end, first_task;
	bool per_file, alone;
	const char *spare, *pieces, *segments_from, *host;
	struct strings spool, own_files;
	uint64_t most_tasks;

	struct strings mappers;
	const char *combiner, *reducer;
	struct command_rules rules;
	bool per_key, direct;
	struct strings files, archives;
	const char *reporter_prefix;

	struct sort_spec spec;
	bool has_separator, zero;
	uint64_t reducers, partition_keys, partition, parts;
	uint64_t merge_factor, sort_buffer;
	bool compress_segments;

	const char *output;
	enum compression compression;
	bool by_key, no_empty_parts, sync, overwrite;

	uint64_t slots, memory, decode_memory;
	struct strings scratch;

	const char *listen, *key, *token, *racks, *name;
	struct strings ssh, ssh_options, slurm_options;
	bool slurm, once, fetch, plain_segments;
	uint64_t nodes, shuffle_port, cache_size, phase_slots[PHASE_COUNT];
	double slow_start, wait;

	const char *state, *config, *master, *pool, *queue, *viewers, *controllers, *http, *report;
	enum priority priority;
	bool serve, submit;
	/* What a standing master tells the processes that it starts. */
	const char *tenant, *snapshot, *standing;
	uint64_t node;
	bool prints; /* the job has no -o of its own, and its client gets the parts */

	uint64_t attempts[PHASE_COUNT], skip_bad, skip_bad_files;
	enum phase skip_bad_in; /* PHASE_COUNT for both */
	double timeout, worker_timeout, max_failed[PHASE_COUNT];
	bool speculation[PHASE_COUNT], speculation_given[PHASE_COUNT];
	const char *skipped, *debug_script, *wrap, *reuse, *notify, *save_input, *counters;
	struct strings wrap_only;
	bool keep, resume, update, verify, fingerprint, dry_run, verbose, quiet, check, index, json,
	    print, help, help_all, version;
};

/* Does its master start workers on other machines? */
static inline bool
launches_workers(const struct options *o)
{
	return o->slurm || o->ssh.count > 0;
}

/* Does the job have workers besides its own? */
static inline bool
is_clustered(const struct options *o)
{
	return o->listen != NULL || launches_workers(o);
}

/* Is the job to be handed to a standing master, rather than run here? */
static inline bool
is_submitted(const struct options *o)
{
	return o->master != NULL || o->submit;
}

/* Will anyone be shown the largest keys? */
static inline bool
is_watched(const struct options *o)
{
	return o->counters != NULL || o->report != NULL || o->http != NULL || o->tenant != NULL;
}

/* The defaults. */
struct options options_new(void);
void options_free(struct options *o);
/* Take a command line. All errors here are a FAULT_USAGE. */
int options_parse(struct options *o, enum program_mask program, int argc, char *argv[],
                  struct error *e) MUST_CHECK;
/*
 * Before that: is any of the long options on a command line that is read with the options of all
 * those programs? The names end in NULL. Mistakes in it are left for options_parse to tell.
 */
bool options_mention(unsigned programs, const char *const names[], int argc, char *argv[]);
/* Take one option by its long name, as a message or a journal gives it. */
int options_apply(struct options *o, const char *name, const char *value, struct error *e)
    MUST_CHECK;
/* After the last option: check them against each other, and work out what follows from them. */
int options_finish(struct options *o, enum program_mask program, struct error *e) MUST_CHECK;

bool option_was_given(const struct options *o, const char *name);
/* Is -j 0 given? Slots are 0 without -j too, and then there are as many as CPUs. */
bool has_no_slots(const struct options *o);
/* Add the given options that a job hands on to a stage, which is a program and its parts. */
void options_hand_on(const struct options *o, unsigned stage, struct strings *argv);
/* Append an "option" line for each that was given, as tasks need them: no inputs, and that scratch.
 */
void options_write(const struct options *o, const struct strings *scratch, struct buffer *to);
/* Fold into a hash the given options that can change what a phase produces. */
uint64_t options_fingerprint(const struct options *o, enum phase phase, uint64_t seed);
/* The same for the output as a whole. */
uint64_t options_output_fingerprint(const struct options *o, uint64_t seed);
/* A line for each, or for the commonest if there are more than so many. */
void options_print_help(enum program_mask program, size_t most);
