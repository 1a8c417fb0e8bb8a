#include "stage/skipping.h"

#include "stage/bisect.h"

/* A record's note is its offset, and then its file's name as a string. */
static int
list_record(struct skipped *s, struct bytes note, struct bytes record, struct error *e)
{
	return skip_record(s, note.data + sizeof(uint64_t), load64(note.data), record, e);
}

static int
save_records(struct bisection *b, struct input *in, struct error *e)
{
	struct buffer note = {0};
	struct bytes record;
	int got;

	if (in->header_due && in->stream.next(&in->stream, &record, e) > 0)
		buffer_set(&b->header, record);
	while ((got = in->stream.next(&in->stream, &record, e)) > 0) {
		note.size = 0;
		store64(buffer_reserve(&note, sizeof(uint64_t)), files_offset(&in->files));
		note.size = sizeof(uint64_t);
		buffer_add(&note,
		           (struct bytes){buffer_string(&in->files.name), in->files.name.size + 1});
		if ((got = bisection_add(b, record, e)) < 0 ||
		    (got = bisection_end_unit(b, buffer_bytes(&note), e)) < 0)
			break;
	}
	buffer_free(&note);
	return got;
}

int
map_skipping(const struct options *o, const struct command *mapper, struct stage_input *in,
             struct sink *out, struct error *e)
{
	struct bisection b = {mapper, o->plan.resources.scratch.items[0], &in->skipped,
	                      list_record};
	int result = bisection_open(&b, e) < 0 ? -1 : save_records(&b, &in->input, e);

	/* A job asks for this only after the task has failed. */
	b.known_to_fail = o->skipped != NULL && !o->plan.commands.per_file;
	if (result == 0)
		result = bisection_run(&b, false, out, e);
	bisection_free(&b);
	return result;
}
