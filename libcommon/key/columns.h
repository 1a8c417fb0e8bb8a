/* columns.h - columns that a header names. Headers and records are padded, and not terminated. */
#pragma once

#include "key/order.h"

/* Does a key or an aggregate name a column? */
bool order_has_names(const struct order *o);
/* Turn names into field numbers. An unknown one is a FAULT_DATA that lists those there are. */
int order_resolve(struct order *o, struct bytes header, struct error *e) MUST_CHECK;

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
