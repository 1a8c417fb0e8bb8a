#include "messages.h"

#include <inttypes.h>

/* i is a number, s a string, and f a float, of which we need nothing. */
static const char *const shapes[] = {"ss", "iss", "s", "f", "", "iss", "ii", "s"};

ssize_t
parse_message(struct bytes data, struct message *m, struct error *e)
{
	struct bytes rest = data, *string = m->strings;
	int64_t *number = m->numbers;

	if (!take_vint(&rest, &m->code))
		return 0;
	if (m->code < GOT_OUTPUT || m->code > GOT_AUTHENTICATION)
		return fail(e, FAULT_COMMAND,
		            "the program sent message %" PRId64 ", which Pipes does not have",
		            m->code);
	for (const char *field = shapes[m->code - GOT_OUTPUT]; *field != '\0'; field++) {
		int64_t size = sizeof(float);

		if (*field != 'f' && !take_vint(&rest, *field == 'i' ? number++ : &size))
			return 0;
		if (*field == 'i')
			continue;
		if (size < 0)
			return fail(e, FAULT_COMMAND,
			            "the program sent a string of negative length");
		if ((uint64_t)size > rest.size)
			return 0;
		*string++ = bytes_head(rest, (size_t)size);
		rest = bytes_after(rest, (size_t)size);
	}
	return rest.data - data.data;
}
