/*
 * input.h - the records of a list of pieces, a section at a time.
 *
 * A section is what one mapper process is fed: a task, or less where each file must be alone or
 * a header differs from the one before.
 */
#pragma once

#include "input/files.h"
#include "input/object_prefetch.h"
#include "input/skipped.h"
#include "key/columns.h"
#include "os/task_stats.h"

struct input {
	struct stream stream; /* ends where the section does */
	struct files files;
	bool per_file;
	struct skipped *skipped;
	const struct sort_spec *named; /* NULL, or a spec whose column names each file must have */
	uint64_t most_records;         /* in a chunk */
	enum counter counter;

	struct line_reader list;
	struct object_prefetch object_prefetch;
	bool has_list, piece_open, file_open, section_ended, header_due;
	uint64_t task;
	struct buffer header;  /* of the section's first file */
	struct buffer columns; /* under names: the header whose order the records are in */
	struct rearrangement moves;
	struct buffer moved;
	struct bytes chunk;
};

void input_init(struct input *in, const struct format *f, struct read_limits limits,
                struct skipped *skipped);
/* Read the pieces that a source lists, or else read its records. It stays the caller's. */
void input_from_list(struct input *in, struct source *list, const char *name);
void input_from_source(struct input *in, struct source *from, const char *name);
/* The same for a whole input, which may be compressed or an archive. */
void input_from_pipe(struct input *in, struct source *from, const char *name);
void input_free(struct input *in);

/* Begin a section, once the last has been read. in->files is at its first file. 0 if none is left.
 */
int input_begin(struct input *in, struct error *e) MUST_CHECK;
/* After the first section has begun: turn the column names in a spec into numbers. */
int input_resolve_names(const struct input *in, struct sort_spec *spec, struct error *e) MUST_CHECK;
/* Put the place of a record in the last chunk before the error. */
int input_fail_at(struct input *in, const char *record, struct error *e);
