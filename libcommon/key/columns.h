/* columns.h - columns that a header names. Headers and records are padded, and not terminated. */
#pragma once

#include "key/sort_spec.h"

/* Does a key or an aggregate name a column? */
bool sort_spec_has_names(const struct sort_spec *spec);
/* Turn names into field numbers. An unknown one is a FAULT_DATA that lists those there are. */
int sort_spec_resolve(struct sort_spec *spec, struct bytes header, struct error *e) MUST_CHECK;

/* Puts the fields of one file's records in the order of another's header. */
struct rearrangement {
	uint32_t *sources; /* for each new field, the old one from 0, or UINT32_MAX */
	size_t count;
	struct bytes *fields;
	size_t field_count;
};

/* Columns that only the file has go last; those that it lacks are empty. */
struct rearrangement rearrangement(struct dialect d, struct bytes header, struct bytes wanted);
void rearrange(struct rearrangement *r, struct dialect d, struct bytes record, struct buffer *to);
void rearrangement_free(struct rearrangement *r);
