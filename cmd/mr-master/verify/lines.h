/* lines.h - read the lines that a trial printed, and count them by key. */
#pragma once

#include "input/text.h"
#include "key/sort_spec.h"

struct line_file {
	struct format format;
	struct fd_source file;
	struct text text;
};

/* Close it even on failure. */
int line_file_open(struct line_file *f, const char *path, struct dialect d, struct error *e)
    MUST_CHECK;
/* As a stream's next, for one padded line without its terminator. */
int line_file_next(struct line_file *f, struct bytes *line, struct error *e) MUST_CHECK;
void line_file_close(struct line_file *f);

struct key_count {
	uint64_t hash;
	uint32_t lines, task;
};

/* The partition keys that have been met, up to a limit. Empty when zeroed but for the order. */
struct key_counts {
	const struct sort_spec *spec;
	struct key_count *slots;
	uint64_t count;
	struct buffer encoded;
};

/* The entry for a line's key. One that has none gets one if add and there is room; else NULL. */
struct key_count *key_counts_find(struct key_counts *k, struct bytes line, bool add);
/* Set each entry's lines and task to 0. */
void key_counts_restart(struct key_counts *k);
/* The order of two lines' partition keys. */
int key_counts_compare(struct key_counts *k, struct bytes a, struct bytes b);
void key_counts_free(struct key_counts *k);
