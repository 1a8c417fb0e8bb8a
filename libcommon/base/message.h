/*
 * message.h - typed lines of words: the messages of a connection, and the records of a journal.
 *
 * All that may be said in one direction is a tagged union, "struct NAME". Its first member is the
 * kind, an enum that starts at 1. NAME_schema lists each kind's fields (see message_fields.h), and
 * the one writer and the one reader here follow that list.
 */
#pragma once

#include "base/error.h"
#include "base/tsv_line.h"

struct schema {
	const struct line_format *formats; /* by kind */
	size_t count, size;                /* of the formats; of the union */
};

struct typed_line {
	const struct schema *schema;
	const void *value;
};

/* As in MESSAGE(to_worker, TO_WORKER_KILL, .attempt = id). A NULL string is written as "". */
#define MESSAGE(name, ...) ((struct typed_line){&name##_schema, &(struct name){__VA_ARGS__}})
/* The same for a union that is filled already. */
#define MESSAGE_AT(name, at) ((struct typed_line){&name##_schema, (const struct name *){at}})

/* Append the line. */
void message_write(struct buffer *to, struct typed_line message);

/*
 * Fill the union from a whole line, checking every field. Its strings lie in the line, and are
 * never NULL. On failure only the kind is of use: it is 0 if the first word is unknown. If the
 * sender speaks another version, e->number is EPROTONOSUPPORT and the text names both.
 */
#define MESSAGE_READ(name, at, line, e) message_read(&name##_schema, (struct name *){at}, line, e)
int message_read(const struct schema *schema, void *value, struct tsv_line *line, struct error *e)
    MUST_CHECK;

/* That failure, for a sender that is known to be of another version. Returns -1. */
int fail_version(struct error *e, uint64_t theirs, uint64_t ours);

/* The fields of an "error" line, which every protocol has. */
struct refusal {
	enum fault fault;
	const char *cause;
};
