/*
 * The input is an order, as a segment's header has it, and then lines. An order that is accepted
 * reads back as the same, and no line's encoded keys are a prefix of the next one's.
 */
#include "base/words.h"
#include "fuzz.h"
#include "key/encode.h"

static void
check_round_trip(const struct order *o)
{
	struct buffer text = {0};
	struct order again;
	struct error e;
	int result;

	order_write(o, &text);
	text.size--;
	result = order_read(&again, buffer_string(&text), &e);
	assert(result == 0 && order_equal(o, &again));
	buffer_free(&text);
}

static void
check_keys(const struct order *o, char *text, const char *end)
{
	struct buffer keys[2] = {0};
	struct words line;
	struct error e;

	for (size_t i = 0; words_next_line(&text, end, &line); i ^= 1) {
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
	struct words line;
	struct order order;
	struct error e;

	if (words_next_line(&text, copy.data + size, &line) &&
	    order_read(&order, line.rest, &e) == 0) {
		check_round_trip(&order);
		check_keys(&order, text, copy.data + size);
	}
	buffer_free(&copy);
	return 0;
}
