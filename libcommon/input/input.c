#include "input/input.h"

#include <inttypes.h>

#include "key/field.h"

static bool
is_whole_file(const struct piece *p)
{
	return p->line == UNKNOWN_LINE && p->origin == 0 && p->length == p->identity.size;
}

/*
 * Returns 1 if the piece is a damaged file, and has been listed as left out. That is known only at
 * its end, so it is read twice, unless it is long and has no checksum or structure to be wrong.
 */
static int
skip_if_damaged(struct input *in, const struct piece *p, struct error *e)
{
	struct files *f = &in->files;
	struct task_stats *const stats = f->range.stats;
	uint64_t progress;
	struct error damage;
	int got;

	if (in->skipped->files_allowed == 0 || !is_whole_file(p))
		return 0;
	progress = stats->done;
	if ((got = files_open(f, p, &damage)) == 0 &&
	    (p->kind != PIECE_TEXT || !format_is_plain_lines(f->format) || p->length <= CHUNK_SIZE))
		got = files_drain(f, &damage);
	stats->done = progress;
	if (got == 0)
		return 0;
	if (damage.fault == FAULT_DATA)
		return skip_file(in->skipped, p->name, damage.text, e) < 0 ? -1 : 1;
	*e = damage;
	return -1;
}

static int
open_next_piece(struct input *in, struct error *e)
{
	struct tsv_line line;
	struct piece p;
	int got;

	do {
		if (!in->has_list || (got = line_reader_next(&in->list, &line, e)) == 0)
			return 0;
		if (got > 0 && !piece_read(&line, &p))
			return fail(e, FAULT_DATA,
			            "%s, line %" PRIu64
			            ": not a piece; mr-split makes pieces from files",
			            SHOW(in->list.file.name), in->list.number);
		if (got > 0)
			object_prefetch_localise(&in->object_prefetch, &in->list,
			                         in->files.limits.remote_access, &p);
	} while (got > 0 && (got = skip_if_damaged(in, &p, e)) > 0);
	return got < 0 || files_open(&in->files, &p, e) < 0 ? -1 : 1;
}

static struct bytes
unterminated(const struct buffer *record)
{
	return bytes_head(buffer_bytes(record), record->size - 1);
}

/* Check that the file has the named columns, and see whether they must move. */
static int
match_columns(struct input *in, struct error *e)
{
	struct files *f = &in->files;
	const struct buffer *header = &f->text.header;
	struct sort_spec resolved = *in->named;

	rearrangement_free(&in->moves);
	if (in->columns.size == 0)
		buffer_set(&in->columns,
		           f->piece.columns.size > 0 ? f->piece.columns : buffer_bytes(header));
	if (sort_spec_resolve(&resolved, unterminated(header), e) < 0)
		return fail_at(e, "%s", SHOW(input_name(buffer_string(&f->name))));
	if (!bytes_equal(buffer_bytes(header), buffer_bytes(&in->columns)))
		in->moves = rearrangement(resolved.dialect, unterminated(header),
		                          unterminated(&in->columns));
	return 0;
}

/* Under names, a file too short to have a header is passed over: it cannot say where they are. */
static int
next_file_in_piece(struct input *in, struct error *e)
{
	int got;

	while ((got = files_next(&in->files, e)) > 0 && in->named != NULL &&
	       in->files.text.header.size == 0)
		continue;
	return got;
}

static int
open_next_file(struct input *in, struct error *e)
{
	int got = 0;

	while (!in->piece_open || (got = next_file_in_piece(in, e)) == 0) {
		in->piece_open = (got = open_next_piece(in, e)) > 0;
		if (got <= 0)
			return got;
	}
	in->file_open = true;
	in->files.text.most_records = in->most_records;
	return got < 0 || (in->named != NULL && match_columns(in, e) < 0) ? -1 : 1;
}

static bool
starts_section(const struct input *in)
{
	const struct files *f = &in->files;

	return in->per_file || f->piece.task != in->task ||
	       (f->format->header == HEADER_REPEAT && f->text.header.size > 0 &&
	        !bytes_equal(buffer_bytes(&f->text.header), buffer_bytes(&in->header)));
}

static void
move_columns(struct input *in, struct bytes *chunk)
{
	const struct dialect d = in->named->dialect;

	in->moved.size = 0;
	while (chunk->size > 0) {
		struct bytes record = first_line(d, *chunk);

		rearrange(&in->moves, d, record, &in->moved);
		buffer_add_byte(&in->moved, d.terminator);
		*chunk = bytes_after(*chunk, record.size + 1);
	}
	*chunk = buffer_bytes(&in->moved);
}

static int
next_chunk(struct stream *self, struct bytes *chunk, struct error *e)
{
	struct input *in = (struct input *)self;
	struct text *text = &in->files.text;
	int got;

	if (in->header_due) {
		in->header_due = false;
		*chunk = buffer_bytes(&in->header);
		return 1;
	}
	while (!in->section_ended) {
		if ((got = text_next(text, chunk, e)) < 0)
			return e->fault == FAULT_DATA || e->fault == FAULT_MEMORY || in->has_list
			           ? files_fail_at(&in->files, 0, e)
			           : -1;
		if (got > 0) {
			if (in->moves.count > 0)
				move_columns(in, chunk);
			in->chunk = *chunk;
			task_stats_count(in->files.limits.stats, in->counter, text->records,
			                 chunk->size);
			return 1;
		}
		in->file_open = false;
		if ((got = open_next_file(in, e)) < 0)
			return -1;
		in->section_ended = got == 0 || starts_section(in);
	}
	return 0;
}

void
input_init(struct input *in, const struct format *f, struct read_limits limits,
           struct skipped *skipped)
{
	*in = (struct input){{next_chunk},
	                     files_new(f, limits),
	                     .skipped = skipped,
	                     .most_records = UINT64_MAX,
	                     .counter = MAP_INPUT_RECORDS};
}

void
input_from_list(struct input *in, struct source *list, const char *name)
{
	line_reader_over(&in->list, list, name);
	in->has_list = true;
}

void
input_from_source(struct input *in, struct source *from, const char *name)
{
	files_open_source(&in->files, from, name, PIECE_TEXT);
	in->piece_open = true;
	in->counter = NO_COUNTER;
}

void
input_from_pipe(struct input *in, struct source *from, const char *name)
{
	files_open_source(&in->files, from, name, PIECE_PACKED);
	in->piece_open = true;
}

void
input_free(struct input *in)
{
	files_free(&in->files);
	line_reader_free(&in->list);
	object_prefetch_free(&in->object_prefetch);
	rearrangement_free(&in->moves);
	buffer_free(&in->header);
	buffer_free(&in->columns);
	buffer_free(&in->moved);
}

int
input_begin(struct input *in, struct error *e)
{
	int got = in->file_open ? 1 : open_next_file(in, e);

	if (got <= 0)
		return got;
	in->section_ended = false;
	in->task = in->files.piece.task;
	buffer_set(&in->header, buffer_bytes(&in->files.text.header));
	in->header_due = in->files.format->header == HEADER_REPEAT && in->header.size > 0;
	return 1;
}

int
input_resolve_names(const struct input *in, struct sort_spec *spec, struct error *e)
{
	return in->columns.size > 0 ? sort_spec_resolve(spec, unterminated(&in->columns), e) : 0;
}

int
input_fail_at(struct input *in, const char *record, struct error *e)
{
	return files_fail_at(
	    &in->files,
	    scan_count(bytes_between(in->chunk.data, record), in->files.format->dialect.terminator),
	    e);
}
