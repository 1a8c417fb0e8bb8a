/* partition.h - which reducer a line goes to. Ranges are cut later, when segments are read. */
#pragma once

#include "key/sort_spec.h"

/* The hash partitioner, given the partition keys as the sorter has them. */
uint32_t partition_by_hash(const struct sort_spec *spec, struct bytes partition_key);
/* The field partitioner: take the first field off a padded line. */
int partition_by_field(const struct sort_spec *spec, struct bytes *line, uint32_t *partition,
                       struct error *e) MUST_CHECK;
