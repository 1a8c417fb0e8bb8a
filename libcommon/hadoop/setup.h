/*
 * setup.h - what a job's properties mean. The translator and each task work this out alike: a task
 * is given just the properties that were asked for here.
 */
#pragma once

#include "hadoop/codecs.h"
#include "hadoop/key_specs.h"
#include "hadoop/properties.h"
#include "hadoop/wire.h"

enum role { ROLE_MAP, ROLE_COMBINE, ROLE_REDUCE, ROLE_COUNT };
extern const char *const role_names[ROLE_COUNT];

enum input_format { INPUT_TEXT, INPUT_KEY_VALUE, INPUT_N_LINES, INPUT_XML };

/* What does a role's work. */
struct actor {
	enum { ACT_IDENTITY, ACT_COMMAND, ACT_PIPES, ACT_SELECT, ACT_AGGREGATE } kind;
	const char *text; /* the command, or the fields to select */
	struct wire in, out;
};

/* The strings are the properties', but for the separators, which are padded copies. */
struct setup {
	enum input_format input;
	struct bytes delimiter, key_value_separator, begin, end;
	uint64_t lines_per_map, longest_line;
	bool reads_lines; /* mr-map can make the records; if not, a task is fed the file's bytes */

	struct actor actors[ROLE_COUNT];
	struct bytes select_separator;
	bool ignores_status, own_reader, own_writer;
	const char *reporter, *interpreter, *caller;

	uint64_t reducers;
	struct types shuffled;
	bool partitions_by_fields;
	struct key_specs partitioner, comparator;
	/* Keys need no escapes, and lines are shuffled as a reducer is fed them: key, separator,
	 * value. */
	bool plain_shuffle;
	bool shuffles_lines; /* keys and values were cut from lines that commands printed */

	struct bytes output_separator;
	enum hadoop_codec codec;
	bool lazy, discards_output;

	struct buffer separators[12];
	size_t separator_count;
};

/* A class that we cannot run is a FAULT_USAGE that names it. Free the setup even on failure. */
int setup_read(struct setup *s, struct properties *p, struct error *e) MUST_CHECK;
void setup_free(struct setup *s);
/* Is this the name of a Java class, rather than a command? */
bool is_class_name(const char *text);

/* Can a role's command be fed the lines that the task is, as they are? */
bool setup_feeds_directly(const struct setup *s, enum role role);
/* Must the reduce phase run a task of ours, or are the sorted lines the parts? */
bool setup_needs_reducer(const struct setup *s);
