#include "key/partition.h"

#include <inttypes.h>

#include "base/hash.h"
#include "key/field.h"
#include "key/numeral.h"

uint32_t
partition_by_hash(const struct sort_spec *spec, struct bytes partition_key)
{
	/* Without the byte that ends it, encoded text goes where the same plain key does. */
	if (!spec->plain && spec->keys[spec->partition_keys - 1].kind == KEY_BYTES)
		partition_key.size--;
	return (uint32_t)((hash_bytes(partition_key, 0) >> 32) * spec->partitions >> 32);
}

int
partition_by_field(const struct sort_spec *spec, struct bytes *line, uint32_t *partition,
                   struct error *e)
{
	struct bytes field = bytes_between(
	    line->data, scan_for(line->data, bytes_end(*line), spec->dialect.separator));
	size_t digits = 0;

	for (*partition = 0;
	     digits < field.size && is_digit(field.data[digits]) && *partition < spec->partitions;
	     digits++)
		*partition = 10 * *partition + (uint32_t)(field.data[digits] - '0');
	if (digits == 0 || digits < field.size || *partition >= spec->partitions)
		return fail(e, FAULT_DATA,
		            "the first field is \"%s\", not a partition from 0 to %" PRIu32,
		            show(field).text, spec->partitions - 1);
	*line = bytes_after(*line, MIN(field.size + 1, line->size));
	return 0;
}
