#include "input/text.h"

#include <inttypes.h>

#include "base/scan.h"
#include "key/field.h"

static const struct bytes utf8_bom = {UTF8_BOM, 3};

/* Spreadsheets leave empty fields at the end of a row, which do no harm. */
static bool
has_extra_values(const struct text *t, struct bytes record)
{
	while (record.size > 0 &&
	       (record.data[record.size - 1] == '\r' || is_blank(record.data[record.size - 1])))
		record.size--;
	return csv_skip_fields(t->format->dialect, &record, t->most_fields) &&
	       !csv_is_blank(t->format->dialect, record);
}

static bool
wants_record(const struct text *t, size_t size, struct bytes held)
{
	return size < held.size && size < t->most_bytes && t->records < t->most_records;
}

/* Pass, in one sweep, the CSV records that need no closer look. Returns their size. */
static size_t
sweep_csv(struct text *t, struct bytes held, size_t size)
{
	struct csv_scanner scanner = csv_scan(t->format->dialect, bytes_after(held, size));
	const uint32_t most_fields = t->most_fields;
	struct bytes record;
	uint32_t fields = 0;

	while (wants_record(t, size, held) &&
	       csv_scan_next(&scanner, &record, most_fields > 0 ? &fields : NULL) &&
	       fields <= most_fields) {
		size += record.size + 1;
		t->records++;
	}
	return size;
}

static int
frame_record(const struct text *t, struct bytes data, struct framed *record, struct error *e)
{
	if (format_frame(t->format, data, t->reader.ended, record, e) < 0)
		return -1;
	if (t->most_fields > 0 && record->size > 0 && record->fields > t->most_fields &&
	    has_extra_values(t, bytes_head(data, record->size - 1)))
		return fail(e, FAULT_DATA,
		            "the record has %" PRIu32 " fields, but the header has %" PRIu32
		            "; a value with a separator in it needs quotes",
		            record->fields, t->most_fields);
	return 0;
}

/* A record at fault ends the chunk before it, so that it fails when its place is known. */
static ssize_t
frame_records(struct text *t, struct bytes held, struct error *e)
{
	size_t size = 0;

	for (t->records = 0;; t->records++) {
		struct framed record;

		if (t->format->kind == FORMAT_CSV)
			size = sweep_csv(t, held, size);
		if (!wants_record(t, size, held))
			break;

		if (frame_record(t, bytes_after(held, size), &record, e) < 0)
			return size > 0 ? (ssize_t)size : -1;
		if (record.size == 0)
			break;
		size += record.size;
	}
	return (ssize_t)size;
}

/* A title is made of lines, whatever separates the records below it. */
static char
title_line_end(const struct format *f)
{
	if (f->record_separator.size == 0)
		return f->dialect.terminator;
	return bytes_equal(f->record_separator, bytes_of("\r")) ? '\r' : '\n';
}

static ssize_t
frame_text(struct record_reader *r, struct bytes held, struct error *e)
{
	struct text *t = (struct text *)r;

	if (t->phase == IN_BOM) {
		if (!r->ended && held.size < utf8_bom.size && bytes_start_with(utf8_bom, held))
			return 0;
		/* A file that is only a BOM has no line to end. */
		if (bytes_start_with(held, utf8_bom))
			return (ssize_t)utf8_bom.size +
			       (r->supplied && held.size == utf8_bom.size + 1);
		return (ssize_t)held.size;
	}
	if (t->phase == IN_TITLE) {
		const char *stop = memchr(held.data, title_line_end(t->format), held.size);

		return stop != NULL ? stop + 1 - held.data : r->ended ? (ssize_t)held.size : 0;
	}
	if (format_is_plain_lines(t->format) && t->most_bytes >= held.size &&
	    t->most_records >= held.size)
		return frame_lines(r, held, e);
	return frame_records(t, held, e);
}

void
text_start(struct text *t, const struct format *f, struct source *from, size_t record_limit)
{
	struct bytes ending = {&f->dialect.terminator,
	                       f->record_separator.size == 0 && f->kind != FORMAT_BYTES};

	record_reader_start(&t->reader, from, frame_text, ending, record_limit);
	t->header.size = 0;
	*t = (struct text){t->reader,
	                   f,
	                   UINT64_MAX,
	                   UINT64_MAX,
	                   .header = t->header,
	                   .phase = IN_RECORDS,
	                   .cleaned = t->cleaned};
}

/* Read as one long line, an old Macintosh file would give a wrong result without a word. */
static bool
has_only_cr_line_ends(const struct text *t, struct bytes chunk)
{
	return t->line == 0 && t->lines == 1 && t->size < chunk.size && t->from_start &&
	       format_drops_cr(t->format) && !t->format->lone_cr &&
	       memchr(chunk.data, '\r', t->size - 1) != NULL;
}

int
text_next_raw(struct text *t, struct bytes *chunk, struct error *e)
{
	const struct record_reader *r = &t->reader;
	int got;

	t->offset += t->size;
	t->line += t->lines;
	t->size = t->lines = 0;
	if ((got = record_reader_next(&t->reader, chunk, e)) <= 0)
		return got;
	t->size = chunk->size - (r->supplied && r->start == r->held.size);
	t->lines = scan_count(*chunk, t->format->dialect.terminator);
	if (format_is_plain_lines(t->format))
		t->records = t->lines;
	if (has_only_cr_line_ends(t, *chunk))
		return fail(e, FAULT_DATA,
		            "lines end in CR alone: convert them, or give --record-separator "
		            "'\\r', or --raw to read one line");
	return 1;
}

/* In place. A CR before a newline that we supplied ended no line, and stays. */
static struct bytes
drop_carriage_returns(struct bytes chunk, size_t came)
{
	const char *from = chunk.data, *end = from + came, *found = from;
	char *to = (char *)from;

	while ((found = memchr(found, '\r', (size_t)(end - found))) != NULL) {
		if (++found == end || *found != '\n')
			continue;
		to = (char *)memmove(to, from, (size_t)(found - 1 - from)) + (found - 1 - from);
		from = found;
	}
	if (to != from)
		memmove(to, from, (size_t)(bytes_end(chunk) - from));
	return (struct bytes){chunk.data, chunk.size - (size_t)(from - to)};
}

static int
replace_separators(struct text *t, struct bytes *chunk, struct error *e)
{
	const struct format *f = t->format;
	const char terminator = f->dialect.terminator;
	/* Most chunks have neither, and their records need no closer look. */
	const bool has_cr = format_drops_cr(f) && memchr(chunk->data, '\r', chunk->size) != NULL;
	const bool may_end_early =
	    f->read_by_us && memchr(chunk->data, terminator, chunk->size) != NULL;

	t->cleaned.size = 0;
	while (chunk->size > 0) {
		const struct bytes separator = format_find_separator(f, *chunk);
		struct bytes record = bytes_between(chunk->data, separator.data);

		*chunk = bytes_after(*chunk, record.size + separator.size);
		if (has_cr)
			record = drop_carriage_returns(record, record.size);
		/* The newline that ends the file is not a part of its last record. */
		if (separator.size == 0 && record.data[record.size - 1] == '\n' &&
		    --record.size == 0) {
			t->records--;
			break;
		}
		if (may_end_early && memchr(record.data, terminator, record.size) != NULL)
			return fail(e, FAULT_DATA,
			            "a record from here on holds \"%s\", which would end it%s",
			            show((struct bytes){&terminator, 1}).text,
			            terminator == '\n' ? ": add -z" : "");
		buffer_add_padded(&t->cleaned, record);
		buffer_add_byte(&t->cleaned, terminator);
	}
	*chunk = buffer_bytes(&t->cleaned);
	return 0;
}

int
text_next(struct text *t, struct bytes *chunk, struct error *e)
{
	const struct format *f = t->format;
	int got;

	do {
		if ((got = text_next_raw(t, chunk, e)) <= 0)
			return got;
		if (f->record_separator.size > 0 && replace_separators(t, chunk, e) < 0)
			return -1;
	} while (chunk->size == 0);
	if (format_drops_cr(f) && f->record_separator.size == 0)
		*chunk = drop_carriage_returns(*chunk, f->lone_cr ? chunk->size : t->size);
	for (char *cr = (char *)chunk->data;
	     f->lone_cr && (cr = memchr(cr, '\r', (size_t)(bytes_end(*chunk) - cr))) != NULL;
	     t->records++)
		*cr = '\n';
	return 1;
}

void
text_set_header(struct text *t, struct bytes header)
{
	buffer_set(&t->header, header);
	if (t->format->kind == FORMAT_CSV && t->format->read_by_us && header.size > 0)
		csv_record_size(t->format->dialect, buffer_bytes(&t->header), &t->most_fields);
}

/* In UTF-16 every second byte of ASCII is a NUL. Returns the encoding's name, or NULL. */
static const char *
unmarked_encoding(const struct format *f, struct bytes head)
{
	enum { LOOKED_AT = 16 };
	const bool is_big_endian = head.size > 0 && head.data[0] == '\0';

	if (f->encoding != NULL || f->record_separator.size > 0 || f->dialect.terminator == '\0' ||
	    f->dialect.separator == '\0')
		return NULL;
	for (size_t i = 0; i < LOOKED_AT; i++)
		if (i == head.size || (head.data[i] == '\0') != (i % 2 != is_big_endian))
			return NULL;
	return is_big_endian ? "UTF-16BE" : "UTF-16LE";
}

static int
pass_bom(struct text *t, struct error *e)
{
	const char *encoding;
	struct bytes chunk;
	int got;

	t->phase = IN_BOM;
	if ((got = record_reader_next(&t->reader, &chunk, e)) > 0 &&
	    bytes_start_with(chunk, utf8_bom))
		t->offset = utf8_bom.size;
	else
		t->reader.start = 0;
	if (got > 0 && (encoding = unmarked_encoding(t->format, chunk)) != NULL)
		return fail(e, FAULT_DATA,
		            "it looks like UTF-16 with no byte order mark: give --encoding %s, or "
		            "--raw to keep the bytes",
		            encoding);
	return got < 0 ? -1 : 0;
}

/* Blank rows above a CSV header are passed over, as they are below it. */
static int
take_header(struct text *t, struct error *e)
{
	struct bytes chunk;
	int got;

	t->most_records = 1;
	while ((got = text_next(t, &chunk, e)) > 0 && t->format->kind == FORMAT_CSV &&
	       csv_is_blank(t->format->dialect, bytes_head(chunk, chunk.size - 1)))
		continue;
	t->most_records = UINT64_MAX;
	if (got > 0 && chunk.size > HEADER_MOST)
		return fail(e, FAULT_DATA, "the header is longer than %d bytes", HEADER_MOST);
	if (got > 0)
		text_set_header(t, chunk);
	return got < 0 ? -1 : 0;
}

int
text_read_preamble(struct text *t, struct error *e)
{
	struct bytes title;
	int got = t->format->raw || pass_bom(t, e) == 0 ? 1 : -1;

	t->from_start = true;
	t->phase = IN_TITLE;
	for (uint64_t i = 0; got > 0 && i < t->format->skip_lines; i++)
		got = text_next_raw(t, &title, e);
	t->phase = IN_RECORDS;
	if (got < 0)
		return -1;
	return t->format->header != HEADER_NONE ? take_header(t, e) : 0;
}

void
text_free(struct text *t)
{
	record_reader_free(&t->reader);
	buffer_free(&t->header);
	buffer_free(&t->cleaned);
}
