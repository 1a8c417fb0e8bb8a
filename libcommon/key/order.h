/* order.h - how a job's lines are compared, grouped and partitioned. Each segment carries one. */
#pragma once

#include "base/error.h"
#include "key/csv.h"

enum { MAX_KEYS = 16, MAX_AGGREGATES = 32, MAX_PARTITIONS = 100000 };

enum key_kind { KEY_BYTES, KEY_NUMERIC, KEY_GENERAL, KEY_HUMAN, KEY_VERSION };

/* One end of a key, counted from 1 as in sort(1). */
struct key_edge {
	uint32_t field; /* at the end, 0 is the end of the line */
	uint32_t byte;  /* at the end, 0 is the end of the field */
	bool skip_blanks;
};

struct key_definition {
	struct key_edge start, end;
	enum key_kind kind;
	bool fold, reverse;
	bool one_field;    /* all of one, as order_finish works out */
	struct bytes name; /* of a column, if that was given: see columns.h */
};

enum aggregate_kind {
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_MEAN,
	AGGREGATE_FIRST,
	AGGREGATE_LAST,
	AGGREGATE_DISTINCT
};

struct aggregate {
	enum aggregate_kind kind;
	uint32_t field;
	struct bytes name;
};

enum partitioner { PARTITION_HASH, PARTITION_RANGE, PARTITION_FIELD };

struct order {
	struct dialect dialect;
	struct key_definition keys[MAX_KEYS];
	uint32_t key_count, partition_keys;
	struct aggregate aggregates[MAX_AGGREGATES];
	uint32_t aggregate_count;
	enum partitioner partitioner;
	uint32_t partitions;

	/* Worked out by order_finish. */
	bool plain;       /* the key is a stretch of the line, and needs no encoding */
	bool first_field; /* and that stretch is the first field */
	bool distinct;    /* some aggregate counts distinct values */
};

/* Range partitions are stored as one, and cut by key when they are read. */
static inline bool
order_cuts_ranges(const struct order *o)
{
	return o->partitions > 1 && o->partitioner == PARTITION_RANGE;
}

static inline bool
order_stores_partitions(const struct order *o)
{
	return o->partitions > 1 && o->partitioner != PARTITION_RANGE;
}

/* The defaults. Change them with the order_set functions, and then call order_finish. */
struct order order_default(void);
/* Each takes an option's value, which must last, and fails with a FAULT_USAGE. */
int order_set_separator(struct order *o, const char *text, struct error *e) MUST_CHECK;
int order_add_key(struct order *o, const char *text, struct error *e) MUST_CHECK;
int order_add_aggregates(struct order *o, const char *list, struct error *e) MUST_CHECK;
int order_finish(struct order *o, struct error *e) MUST_CHECK;

/* Append a line of words that is the same for equal orders. order_read overwrites its line. */
void order_write(const struct order *o, struct buffer *to);
int order_read(struct order *o, char *line, struct error *e) MUST_CHECK;
bool order_equal(const struct order *a, const struct order *b);
const char *aggregate_name(enum aggregate_kind kind);
