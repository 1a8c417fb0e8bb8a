/*
 * key_field.h - notice a key's field that no line has, which shows a wrong -t or -k.
 *
 * One task may have only short lines, so a stage of a job just counts them, and the master judges
 * the sum. A stage that is run by hand judges its own.
 */
#pragma once

#include "key/sort_spec.h"
#include "os/task_stats.h"

struct key_field {
	struct dialect dialect;
	uint32_t unseen;      /* the field's number, or 0 once some line has had it */
	enum counter counter; /* for the lines of a task in which none has */
};

/* The last field at which a key starts: in lines to be sorted, and in those of --output-by-key. */
struct key_field sorted_key_field(const struct sort_spec *spec);
struct key_field written_key_field(const struct sort_spec *spec);

/* Look in some padded, terminated lines. */
void key_field_seek(struct key_field *f, struct bytes lines);
/* After all of a stage's lines: count them in a job's stats or, if that is NULL, judge them. */
int key_field_report(const struct key_field *f, uint64_t lines, struct task_stats *job,
                     struct error *e) MUST_CHECK;
int fail_key_field(const struct key_field *f, struct error *e);
