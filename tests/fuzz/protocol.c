/* A message or a piece that is accepted can be written, and then reads back as the same. */
#include "fuzz.h"
#include "input/piece.h"
#include "net/data_protocol.h"
#include "proto/journal.h"
#include "proto/worker_protocol.h"

/* NULL stands for a piece. */
static const struct schema *const schemas[] = {
    &to_worker_schema,  &from_worker_schema,    &to_job_schema,       &from_job_schema,
    &to_client_schema,  &from_client_schema,    &data_request_schema, &data_answer_schema,
    &tree_entry_schema, &journal_record_schema, &live_record_schema,  NULL};

static void
free_counters(const struct schema *schema, void *value)
{
	struct journal_record *record = value;

	if (schema == &from_worker_schema)
		from_worker_free(value);
	else if (schema == &live_record_schema)
		counters_free(&((struct live_record *)value)->counters);
	else if (schema == &journal_record_schema && record->kind == RECORD_ENDED)
		counters_free(&record->ended.counters);
}

/* Returns false if the line is malformed. */
static bool
rewrite(const struct schema *schema, struct bytes text, struct buffer *to)
{
	struct buffer copy = copy_of(text.data, text.size);
	struct tsv_line line = tsv_line_of(strsep(&(char *){copy.data}, "\n"));
	void *value = malloc(schema != NULL ? schema->size : sizeof(struct piece));
	struct error e;
	const bool accepted =
	    schema != NULL ? message_read(schema, value, &line, &e) == 0 : piece_read(&line, value);

	if (accepted && schema != NULL) {
		message_write(to, (struct typed_line){schema, value});
		free_counters(schema, value);
	} else if (accepted) {
		piece_write(value, to);
	}
	free(value);
	buffer_free(&copy);
	return accepted;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < LENGTH(schemas); i++) {
		struct buffer once = {0}, twice = {0};

		if (rewrite(schemas[i], (struct bytes){(const char *)data, size}, &once)) {
			const bool accepted = rewrite(schemas[i], buffer_bytes(&once), &twice);

			assert(accepted && bytes_equal(buffer_bytes(&once), buffer_bytes(&twice)));
		}
		buffer_free(&once);
		buffer_free(&twice);
	}
	return 0;
}
