#include "key/columns.h"

#include <stdlib.h>

#include "base/memory.h"
#include "key/field.h"

#define ABSENT UINT32_MAX

/* The names in a header, without quotes or the blanks around them. */
static struct strings
header_names(struct dialect d, struct bytes header)
{
	struct strings names = {0};
	struct buffer name = {0};

	while (header.data != NULL) {
		struct bytes field = csv_take_field(d, &header);

		name.size = 0;
		if (d.csv)
			csv_add_plain(&name, field);
		else
			buffer_add(&name, field);
		while (name.size > 0 && is_blank(name.data[name.size - 1]))
			name.size--;
		strings_add(&names, buffer_string(&name) + strspn(buffer_string(&name), " \t"));
	}
	buffer_free(&name);
	return names;
}

static uint32_t
find_name(const struct strings *names, struct bytes name, size_t from)
{
	for (size_t i = from; i < names->count; i++)
		if (bytes_equal(bytes_of(names->items[i]), name))
			return (uint32_t)i;
	return ABSENT;
}

static int
resolve(const struct strings *names, struct bytes name, uint32_t *field, struct error *e)
{
	struct buffer list = {0};
	uint32_t found;

	if (name.size == 0)
		return 0;
	if ((found = find_name(names, name, 0)) != ABSENT) {
		*field = found + 1;
		if (find_name(names, name, found + 1) == ABSENT)
			return 0;
		return fail(e, FAULT_DATA,
		            "several columns are named \"%s\": give a number instead",
		            show(name).text);
	}
	for (size_t i = 0; i < names->count; i++)
		buffer_printf(&list, "%s\"%s\"", i > 0 ? ", " : "", SHOW(names->items[i]));
	fail(e, FAULT_DATA, "no column is named \"%s\"; the header has %s%s", show(name).text,
	     buffer_string(&list),
	     names->count == 1 || *names->items[1] == '\0'
	         ? " (see -t for the separator, and --skip-lines for a title)"
	         : "");
	buffer_free(&list);
	return -1;
}

bool
sort_spec_has_names(const struct sort_spec *spec)
{
	size_t size = 0;

	for (uint32_t i = 0; i < spec->key_count; i++)
		size += spec->keys[i].name.size;
	for (uint32_t i = 0; i < spec->aggregate_count; i++)
		size += spec->aggregates[i].name.size;
	return size > 0;
}

int
sort_spec_resolve(struct sort_spec *spec, struct bytes header, struct error *e)
{
	struct strings names = header_names(spec->dialect, header);
	int result = 0;

	for (uint32_t i = 0; result == 0 && i < spec->key_count; i++) {
		struct key_definition *key = &spec->keys[i];

		result = resolve(&names, key->name, &key->start.field, e);
		if (key->name.size > 0)
			key->end.field = key->start.field;
	}
	for (uint32_t i = 0; result == 0 && i < spec->aggregate_count; i++)
		result = resolve(&names, spec->aggregates[i].name, &spec->aggregates[i].field, e);
	strings_free(&names);
	return result < 0 ? -1 : sort_spec_finish(spec, e);
}

struct rearrangement
rearrangement(struct dialect d, struct bytes header, struct bytes wanted)
{
	struct strings ours = header_names(d, header), theirs = header_names(d, wanted);
	struct rearrangement r = {.fields = allocate(ours.count, sizeof *r.fields),
	                          .field_count = ours.count};
	bool *placed = allocate(ours.count, sizeof *placed), moved = false;

	for (size_t i = 0; i < theirs.count; i++) {
		uint32_t source = find_name(&ours, bytes_of(theirs.items[i]), 0);

		while (source != ABSENT && placed[source])
			source = find_name(&ours, bytes_of(theirs.items[i]), source + 1);
		if (source != ABSENT)
			placed[source] = true;
		moved |= source != i;
		APPEND(r.sources, r.count, source);
	}
	for (uint32_t i = 0; i < ours.count; i++)
		if (!placed[i])
			APPEND(r.sources, r.count, i);
	if (!moved)
		rearrangement_free(&r);
	free(placed);
	strings_free(&ours);
	strings_free(&theirs);
	return r;
}

void
rearrange(struct rearrangement *r, struct dialect d, struct bytes record, struct buffer *to)
{
	size_t present = 0, count = r->count;

	while (present < r->field_count && record.data != NULL)
		r->fields[present++] = csv_take_field(d, &record);
	/* What a short record lacks at its new end stays missing, rather than empty. */
	while (count > 0 && r->sources[count - 1] >= present)
		count--;
	for (size_t i = 0; i < count; i++) {
		if (i > 0)
			buffer_add_byte(to, d.separator);
		if (r->sources[i] < present)
			buffer_add_padded(to, r->fields[r->sources[i]]);
	}
	if (record.data != NULL) {
		buffer_add_byte(to, d.separator);
		buffer_add_padded(to, record);
	}
}

void
rearrangement_free(struct rearrangement *r)
{
	free(r->sources);
	free(r->fields);
	*r = (struct rearrangement){0};
}
