#include "key/key_field.h"

#include <inttypes.h>

#include "key/field.h"

/* Every line has a first field. */
static struct key_field
last_start(const struct sort_spec *spec, uint32_t keys, uint32_t fields_before,
           enum counter counter)
{
	uint32_t field = 1;

	for (uint32_t i = 0; i < keys; i++)
		field = MAX(field, spec->keys[i].start.field);
	return (struct key_field){spec->dialect, field > 1 ? fields_before + field : 0, counter};
}

/* A CSV record that lacks a key's column is an error by itself. */
struct key_field
sorted_key_field(const struct sort_spec *spec)
{
	return last_start(spec, spec->dialect.csv ? 0 : spec->key_count,
	                  spec->partitioner == PARTITION_FIELD, KEYLESS_MAP_RECORDS);
}

/* A row of totals always has its keys. */
struct key_field
written_key_field(const struct sort_spec *spec)
{
	return last_start(spec, spec->aggregate_count > 0 ? 0 : spec->partition_keys, 0,
	                  KEYLESS_OUTPUT_RECORDS);
}

static bool
has_field(struct dialect d, struct bytes line, uint32_t n)
{
	return d.csv ? csv_find_value(d, line, n).data != NULL
	             : scan_past(line.data, bytes_end(line), d.separator, n - 1) != NULL;
}

void
key_field_seek(struct key_field *f, struct bytes lines)
{
	while (f->unseen > 0 && lines.size > 0) {
		const struct bytes line = first_line(f->dialect, lines);

		if (has_field(f->dialect, line, f->unseen))
			f->unseen = 0;
		lines = bytes_after(lines, MIN(line.size + 1, lines.size));
	}
}

int
key_field_report(const struct key_field *f, uint64_t lines, struct task_stats *job, struct error *e)
{
	if (f->unseen == 0 || lines == 0)
		return 0;
	task_stats_add(job, f->counter, lines);
	return job != NULL ? 0 : fail_key_field(f, e);
}

int
fail_key_field(const struct key_field *f, struct error *e)
{
	return fail(e, FAULT_DATA,
	            "no line %shas field %" PRIu32
	            ", which -k needs (fields end at \"%s\": see -t)",
	            f->counter == KEYLESS_OUTPUT_RECORDS ? "of the output " : "", f->unseen,
	            show((struct bytes){&f->dialect.separator, 1}).text);
}
