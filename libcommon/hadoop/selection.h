/* selection.h - FieldSelectionMapReduce. */
#pragma once

#include "hadoop/pair.h"

struct selector {
	struct pairs pairs;
	struct pairs *from;
	const char *spec; /* KEYS:VALUES */
	struct bytes separator;
	struct buffer record, made;
	struct bytes *fields;
	size_t field_count;
};

int selection_check(const char *spec, struct error *e) MUST_CHECK;
/* A key that is only a line's offset takes no part. */
struct selector selector(struct pairs *from, const char *spec, struct bytes separator);
void selector_free(struct selector *s);
