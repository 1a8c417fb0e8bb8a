/* A message or a piece that is accepted can be written, and then reads back as the same. */
#include "proto/protocol.h"
#include "fuzz.h"
#include "input/piece.h"

/* Returns false if the line is malformed. */
static bool
rewrite(struct bytes text, struct buffer *to)
{
	struct buffer copy = copy_of(text.data, text.size);
	struct tsv_line line = tsv_line_of(strsep(&(char *){copy.data}, "\n"));
	struct piece piece;

	if (bytes_start_with(text, bytes_of("run\t"))) {
		struct assignment assignment = (tsv_take(&line), assignment_read(&line));

		if (!line.bad)
			assignment_write(&assignment, to);
	} else if (bytes_start_with(text, bytes_of("ended\t"))) {
		struct outcome outcome = (tsv_take(&line), outcome_read(&line));

		if (!line.bad)
			outcome_write(&outcome, to);
		counters_free(&outcome.counters);
	} else if (piece_read(&line, &piece)) {
		piece_write(&piece, to);
	}
	buffer_free(&copy);
	return !line.bad;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer once = {0}, twice = {0};

	if (rewrite((struct bytes){(const char *)data, size}, &once)) {
		const bool accepted = rewrite(buffer_bytes(&once), &twice);

		assert(accepted && bytes_equal(buffer_bytes(&once), buffer_bytes(&twice)));
	}
	buffer_free(&once);
	buffer_free(&twice);
	return 0;
}
