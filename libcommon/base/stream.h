/* stream.h - the two shapes in which unsorted data moves, and the way from one to the other. */
#pragma once

#include "base/io.h"

/* Bytes, cut anywhere. read returns how many it gave, 0 at the verified end, or -1. */
struct source {
	ssize_t (*read)(struct source *self, char *to, size_t size, struct error *e);
};

/*
 * Padded chunks of whole, terminated records. next returns 1, 0 at the verified end, or -1.
 * A chunk lasts until the next call.
 */
struct stream {
	int (*next)(struct stream *self, struct bytes *chunk, struct error *e);
};

/* A descriptor as a source, from where it stands to its end. */
struct fd_source {
	struct source source;
	int fd;
	const char *name;
};

struct fd_source fd_source(int fd, const char *name);

/* A source as a stream. A missing last terminator is supplied. */
struct record_reader {
	struct stream stream;
	struct source *from;
	char terminator;
	size_t limit; /* a longer record is a FAULT_MEMORY, whose place the caller adds */
	struct buffer held;
	size_t given; /* how much of held the last chunk was */
	bool ended;
};

/* Start, or start again with the same buffer. The reader must have been zeroed once. */
void record_reader_start(struct record_reader *r, struct source *from, char terminator,
                         size_t limit);
void record_reader_free(struct record_reader *r);
int fail_record_limit(struct error *e, size_t limit);

/* A descriptor's lines, one at a time, as strings. */
struct line_reader {
	struct fd_source file;
	struct record_reader records;
	char *next;
	const char *end;
	uint64_t number; /* of the last line given, from 1 */
};

struct words;
void line_reader_start(struct line_reader *r, int fd, const char *name);
int line_reader_next(struct line_reader *r, struct words *line, struct error *e) MUST_CHECK;
void line_reader_free(struct line_reader *r);
