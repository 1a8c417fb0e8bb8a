#include "proto/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"

enum { CHECKSUM_SIZE = 17 }; /* with its tab */

int
journal_append(int fd, const char *path, struct bytes lines, struct error *e)
{
	struct buffer stored = {0};
	int result;

	while (lines.size > 0) {
		struct bytes line = bytes_between(lines.data, memchr(lines.data, '\n', lines.size));

		buffer_printf(&stored, "%016" PRIx64 "\t", hash_bytes(line, 0));
		buffer_add(&stored, bytes_head(lines, line.size + 1));
		lines = bytes_after(lines, line.size + 1);
	}
	result = write_fully(fd, path, buffer_bytes(&stored), e);
	buffer_free(&stored);
	return result;
}

int64_t
journal_replay(const char *path, journal_visitor *visit, void *context, struct error *e)
{
	int fd = open_file(path, O_RDONLY, e), got;
	struct line_reader lines;
	struct tsv_line line;
	int64_t sound = 0;

	if (fd < 0)
		return -1;
	line_reader_start(&lines, fd, path);
	while ((got = line_reader_next(&lines, &line, e)) > 0 && !lines.records.supplied) {
		struct bytes text = bytes_of(line.rest);
		const char *kind;

		if (text.size < CHECKSUM_SIZE || bytes_end(text) + 1 != lines.next ||
		    tsv_take_hex(&line) != hash_bytes(bytes_after(text, CHECKSUM_SIZE), 0))
			break;
		kind = tsv_take(&line);
		if (sound == 0 && (strcmp(kind, "journal") != 0 ||
		                   tsv_take_number(&line, UINT32_MAX) != JOURNAL_VERSION)) {
			got = fail(e, FAULT_USAGE,
			           "%s: not a journal of version %d, which this release reads",
			           SHOW(path), JOURNAL_VERSION);
			break;
		}
		visit(kind, &line, context);
		if (line.bad)
			break;
		sound += (int64_t)text.size + 1;
	}
	line_reader_free(&lines);
	close(fd);
	if (got < 0 && e->fault == FAULT_USAGE)
		return blame(e, FAULT_DATA);
	/* An endless line is damage like any other. */
	return got < 0 && e->fault != FAULT_DATA ? -1 : sound;
}

void
commit_write(const struct commit *c, struct buffer *to)
{
	tsv_add(to, "ssxxxuuu", "commit", attempt_name(c->id).text, c->fingerprint, c->stamp,
	        c->digest, c->skipped_records, c->skipped_files, (uint64_t)c->took_records);
}

struct commit
commit_read(struct tsv_line *line)
{
	struct commit c = {take_attempt(line)};

	c.fingerprint = tsv_take_hex(line);
	c.stamp = tsv_take_hex(line);
	c.digest = tsv_take_hex(line);
	c.skipped_records = tsv_take_number(line, UINT64_MAX);
	c.skipped_files = tsv_take_number(line, UINT64_MAX);
	c.took_records = tsv_take_number(line, 1);
	return c;
}
