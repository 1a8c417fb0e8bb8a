#include "base/stream.h"

#include "base/words.h"

static ssize_t
read_descriptor(struct source *self, char *to, size_t size, struct error *e)
{
	const struct fd_source *file = (struct fd_source *)self;

	return read_some(file->fd, file->name, to, size, NO_OFFSET, e);
}

struct fd_source
fd_source(int fd, const char *name)
{
	return (struct fd_source){{read_descriptor}, fd, name};
}

int
fail_record_limit(struct error *e, size_t limit)
{
	return fail(e, FAULT_MEMORY,
	            "the record is longer than %zu bytes, the limit that --memory sets", limit);
}

static int
next_records(struct stream *self, struct bytes *chunk, struct error *e)
{
	struct record_reader *r = (struct record_reader *)self;

	buffer_drop_front(&r->held, r->given);
	r->given = 0;
	while (r->given == 0 && !r->ended) {
		/* Never reading past the limit keeps a longer record from slipping through. */
		size_t room = MIN(CHUNK_SIZE, r->limit + 1 - r->held.size);
		char *fresh = buffer_reserve(&r->held, room);
		ssize_t got = r->from->read(r->from, fresh, room, e);
		const char *last;

		if (got < 0)
			return -1;
		r->ended = got == 0;
		if (r->ended && r->held.size > 0)
			fresh[got++] = r->terminator;
		r->held.size += (size_t)got;
		if ((last = memrchr(fresh, r->terminator, (size_t)got)) != NULL)
			r->given = (size_t)(last + 1 - r->held.data);
		else if (r->held.size > r->limit)
			return fail_record_limit(e, r->limit);
	}
	*chunk = (struct bytes){r->held.data, r->given};
	return r->given > 0;
}

void
record_reader_start(struct record_reader *r, struct source *from, char terminator, size_t limit)
{
	r->held.size = 0;
	*r = (struct record_reader){{next_records}, from, terminator, limit, .held = r->held};
}

void
record_reader_free(struct record_reader *r)
{
	buffer_free(&r->held);
}

void
line_reader_start(struct line_reader *r, int fd, const char *name)
{
	*r = (struct line_reader){.file = fd_source(fd, name)};
	record_reader_start(&r->records, &r->file.source, '\n', MIB);
}

int
line_reader_next(struct line_reader *r, struct words *line, struct error *e)
{
	while (!words_next_line(&r->next, r->end, line)) {
		struct bytes chunk;
		int got = next_records(&r->records.stream, &chunk, e);

		if (got < 0 && e->fault == FAULT_MEMORY)
			return fail(e, FAULT_DATA, "%s: a line is too long", SHOW(r->file.name));
		if (got <= 0)
			return got;
		r->next = r->records.held.data;
		r->end = bytes_end(chunk);
	}
	r->number++;
	return 1;
}

void
line_reader_free(struct line_reader *r)
{
	record_reader_free(&r->records);
}
