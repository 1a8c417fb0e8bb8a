/* typed.h - typed bytes: a type code, and then the value. */
#pragma once

#include "hadoop/pair.h"

/* The size of the padded data's first item, 0 if it is not all there, or -1. */
ssize_t typed_size(struct bytes data, struct error *e);
/* Append a datum of any type as an item. */
void typed_add(struct buffer *to, enum datum_type type, struct bytes datum);
/* Append a whole item as Java prints it. */
void typed_print(struct buffer *to, struct bytes item);
