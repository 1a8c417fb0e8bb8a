/*
 * The input is an order, as a segment's header has it, and then lines. An order that is accepted
 * reads back as the same, and no line's encoded keys are a prefix of the next one's.
 */
#include "base/tsv_line.h"
#include "fuzz.h"
#include "key/encode.h"

static void
check_round_trip(const struct sort_spec *o)
{
	struct buffer text = {0};
	struct sort_spec again;
	struct error e;
	int result;

	sort_spec_write(o, &text);
	text.size--;
	result = sort_spec_read(&again, buffer_string(&text), &e);
	assert(result == 0 && sort_spec_equal(o, &again));
	buffer_free(&text);
}

static void
check_keys(const struct sort_spec *o, char *text, const char *end)
{
	struct buffer keys[2] = {0};
	struct tsv_line line;
	struct error e;

	for (size_t i = 0; tsv_next_line(&text, end, &line); i ^= 1) {
		size_t common;

		keys[i].size = 0;
		if (encode_keys(o, bytes_between(line.rest, text - 1), o->key_count, &keys[i], &e) <
		    0)
			keys[i].size = 0;
		common = MIN(keys[0].size, keys[1].size);
		assert(common == 0 || keys[0].size == keys[1].size ||
		       memcmp(keys[0].data, keys[1].data, common) != 0);
	}
	buffer_free(&keys[0]);
	buffer_free(&keys[1]);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer copy = copy_of(data, size);
	char *text = copy.data;
	struct tsv_line line;
	struct sort_spec spec;
	struct error e;

	if (tsv_next_line(&text, copy.data + size, &line) &&
	    sort_spec_read(&spec, line.rest, &e) == 0) {
		check_round_trip(&spec);
		check_keys(&spec, text, copy.data + size);
	}
	buffer_free(&copy);
	return 0;
}
