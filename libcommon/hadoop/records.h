/* records.h - the pairs that Hadoop's input formats make of a file's bytes. */
#pragma once

#include "hadoop/setup.h"

struct records {
	struct pairs pairs;
	const struct setup *setup;
	struct record_reader reader;
	struct bytes rest; /* of the last chunk */
	uint64_t offset;   /* of rest in the file: where the next record starts */
	uint64_t count;
	struct buffer key;
};

/* offset is that of the source's first byte. */
void records_start(struct records *r, const struct setup *s, struct source *from, uint64_t offset);
void records_free(struct records *r);
