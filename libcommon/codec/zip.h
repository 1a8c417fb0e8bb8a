/*
 * zip.h - check what libarchive does not in a zip file. It takes any directory that it finds near
 * the end and believes each member's own header, so it can leave members out and report success.
 */
#pragma once

#include "codec/decoder_memory.h"

struct zip_file {
	int fd;
	uint64_t size;
	bool has_stub;        /* a program comes before the archive */
	const char *document; /* NULL, or what the archive as a whole is, as in "an EPUB book" */
};

/*
 * Check that the first size bytes of fd are one archive whose directory agrees with its members,
 * and reserve the memory to read it. Returns 1, 0 if it is empty, or -1. The comment and padding
 * are taken off the size, and the document is set.
 */
int zip_check(struct zip_file *file, struct decoder_memory *memory, struct error *e) MUST_CHECK;

/* Whatever comes first, the last bytes show a zip archive, unless its comment is longer. */
enum { ZIP_TAIL_SIZE = 1024 };
bool ends_as_zip(struct bytes tail);
/* If head is the whole file, nothing is read. */
bool file_ends_as_zip(int fd, uint64_t size, struct bytes head);
