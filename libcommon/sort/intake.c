#include "sort/intake.h"

#include "base/stream.h"
#include "key/field.h"

/* Lines go through in batches, so that the cache misses of their lookups overlap. */
enum { BATCH = 64 };
/* The table is given up, until the next buffer, if it saves fewer than 1 in 64 of so many lines. */
enum { TRIAL_LINES = 32768, TRIAL_SHARE = 64 };

enum outcome { FAILED = -1, FULL, TAKEN };

struct item {
	const char *origin; /* where the line started in the chunk */
	struct bytes line;  /* without its terminator, which follows it */
	struct bytes key;
	uint32_t partition_key_size;
	uint32_t partition, hash;
};

struct intake
intake_for(struct sort_buffer *b, struct key_table *table, struct sample *sample,
           size_t record_limit)
{
	struct intake in = {.table = table,
	                    .sample = sample,
	                    .record_limit = record_limit,
	                    .partition = PARTITION_FROM_LINE,
	                    .repeats = 1};

	intake_switch(&in, b);
	return in;
}

void
intake_switch(struct intake *in, struct sort_buffer *b)
{
	in->buffer = b;
	in->table_wanted = in->table != NULL;
	in->trial_start = in->lines;
	in->trial_records = 0;
	if (in->table != NULL)
		key_table_clear(in->table);
}

void
intake_free(struct intake *in)
{
	buffer_free(&in->keys);
	buffer_free(&in->scratch);
}

/* Append the key to in->keys, which may move: the caller sets key.data afterwards. */
static int
encode_item(struct intake *in, struct item *item, struct error *e)
{
	const struct order *o = in->buffer->order;
	size_t start = in->keys.size;
	ssize_t partition_key_size;

	item->partition = in->partition;
	if (o->partitioner == PARTITION_FIELD && in->partition == PARTITION_FROM_LINE &&
	    partition_by_field(o, &item->line, &item->partition, e) < 0)
		return -1;
	if ((partition_key_size = encode_keys(o, item->line, o->key_count, &in->keys, e)) < 0)
		return -1;
	item->partition_key_size = (uint32_t)partition_key_size;
	/* The same key in two partitions is two keys. */
	if (o->partitioner == PARTITION_FIELD)
		buffer_add_varint(&in->keys, item->partition);
	item->key.size = in->keys.size - start;
	if (item->line.size + item->key.size > in->record_limit)
		return fail_record_limit(e, in->record_limit);
	return 0;
}

/* Blank rows are passed over. */
static size_t
scan_csv(struct dialect d, struct record_scanner *records, struct item *items)
{
	size_t count = 0;

	while (count < BATCH && records->next < records->end) {
		struct bytes line = first_line(d, bytes_between(records->next, records->end));

		records->next = bytes_end(line) + 1;
		items[count] = (struct item){line.data, line};
		count += !csv_is_blank(d, line);
	}
	return count;
}

/* Returns how many lines were read. A bad line ends the batch, and fails once it is the first. */
static ssize_t
read_batch(struct intake *in, struct record_scanner *scanner, struct item *items, struct error *e)
{
	const struct order *o = in->buffer->order;
	struct record_scanner lines = *scanner;
	size_t count = 0;

	if (o->dialect.csv)
		count = scan_csv(o->dialect, &lines, items);
	else
		for (; count < BATCH && scan_next(&lines, &items[count].line); count++)
			items[count].origin = items[count].line.data;
	*scanner = lines;
	if (o->plain) {
		for (size_t i = 0; i < count; i++) {
			items[i].key = find_plain_key(o, items[i].line);
			items[i].partition_key_size = (uint32_t)items[i].key.size;
		}
		return (ssize_t)count;
	}
	in->keys.size = 0;
	for (size_t i = 0; i < count; i++) {
		if (encode_item(in, &items[i], e) == 0)
			continue;
		if (i == 0)
			return -1;
		*scanner =
		    scan_records(bytes_between(items[i].origin, lines.end), o->dialect.terminator);
		count = i;
	}
	for (size_t i = 0, at = 0; i < count; at += items[i++].key.size)
		items[i].key.data = in->keys.data + at;
	return (ssize_t)count;
}

static void
look_ahead(const struct intake *in, struct item *items, size_t count)
{
	const struct key_table table = *in->table;
	const char *arena = in->buffer->arena.data;

	for (size_t i = 0; i < count; i++) {
		items[i].hash = key_table_hash(&table, items[i].key);
		__builtin_prefetch(key_table_home(&table, items[i].hash));
	}
	for (size_t i = 0; i < count; i++) {
		const char *record =
		    arena +
		    key_table_probe(&table, key_table_home(&table, items[i].hash), items[i].hash)
		        ->at;

		__builtin_prefetch(record);
		__builtin_prefetch(record + 47);
	}
}

static uint32_t
partition_of(const struct order *o, const struct item *item)
{
	if (o->partitions == 1 || o->partitioner == PARTITION_RANGE)
		return 0;
	if (o->partitioner == PARTITION_FIELD)
		return item->partition;
	return partition_by_hash(o, (struct bytes){item->key.data, item->partition_key_size});
}

/* There must be room. A plain key is part of text. slot is NULL, or the key's, and then leads here.
 */
static inline struct record *
add_record(struct intake *in, const struct item *item, struct bytes text, struct slot *slot)
{
	struct sort_buffer *b = in->buffer;
	uint32_t at = (uint32_t)(b->arena.size + 7) & ~7U;
	struct record *r = record_at(b->arena.data, at);
	char *start = (char *)(r->cells + b->cell_count), *end = copy_padded(start, text);
	const char *key = b->order->plain ? start + (item->key.data - text.data) : end;

	*r = (struct record){(uint32_t)(key - (char *)r), (uint32_t)item->key.size,
	                     (uint32_t)text.size, 0};
	for (size_t i = 0; i < b->cell_count; i++)
		r->cells[i] = (union cell){0};
	buffer_extend_to(&b->arena, b->order->plain ? end : copy_padded(end, item->key));
	*--b->entries = (struct entry){key_prefix(item->key), at, partition_of(b->order, item)};
	b->count++;
	if (slot != NULL) {
		in->table->used += slot->at == 0;
		*slot = (struct slot){item->hash, at};
	}
	return r;
}

static inline enum outcome
add_line(struct intake *in, const struct item *item, struct slot *slot)
{
	struct sort_buffer *b = in->buffer;
	const struct bytes text = {item->line.data, item->line.size + 1};

	if (slot != NULL && slot->at != 0) {
		struct record *r = record_at(b->arena.data, slot->at);
		bool all_key = b->order->plain && item->key.size == item->line.size;

		if (r->text_size == text.size && r->count < UINT32_MAX &&
		    (all_key || same_key(text, record_text(r, 0)))) {
			r->count++;
			return TAKEN;
		}
	}
	if (!sort_buffer_has_room(b, 1, text.size + (b->order->plain ? 0 : item->key.size)))
		return FULL;
	add_record(in, item, text, slot)->count = in->repeats;
	return TAKEN;
}

static void
add_distinct_values(struct intake *in, const struct item *item, const struct values *values)
{
	const struct order *o = in->buffer->order;
	struct item value = *item;

	for (uint32_t i = 0; i < o->aggregate_count; i++) {
		struct slot *slot;

		if (o->aggregates[i].kind != AGGREGATE_DISTINCT)
			continue;
		buffer_set(&in->scratch, item->key);
		buffer_add_byte(&in->scratch, (char)i);
		if (o->dialect.csv)
			csv_add_plain(&in->scratch, values->of[i].text);
		else
			buffer_add_padded(&in->scratch, values->of[i].text);
		value.key = buffer_bytes(&in->scratch);
		value.hash = key_table_hash(in->table, value.key);
		slot = key_table_find(in->table, value.key, value.hash, in->buffer->arena.data);
		if (slot->at == 0)
			add_record(in, &value, bytes_head(value.key, 0), slot);
	}
}

static enum outcome
add_to_totals(struct intake *in, const struct item *item, struct slot *slot, struct error *e)
{
	struct sort_buffer *b = in->buffer;
	const struct order *o = b->order;
	size_t records = o->distinct ? 1 + o->aggregate_count : 1;
	struct record *r = record_at(b->arena.data, slot->at);
	bool is_new = slot->at == 0 || r->count == UINT32_MAX;
	struct bytes label = item->key;
	struct values values;

	if (values_from_line(o, item->line, &values, e) < 0)
		return FAILED;
	if (is_new && !o->plain) {
		in->scratch.size = 0;
		add_key_label(o, item->line, o->key_count, &in->scratch);
		label = buffer_bytes(&in->scratch);
	}
	if (!sort_buffer_has_room(b, records,
	                          label.size + records * item->key.size + values.heap_most))
		return FULL;
	if (is_new)
		r = add_record(in, item, label, slot);
	r->count++;
	totals_fold(o, r->cells, &values, &b->arena, &in->scratch);
	if (o->distinct)
		add_distinct_values(in, item, &values);
	return TAKEN;
}

/* Sets *taken to how many of the items went in. */
static enum outcome
add_batch(struct intake *in, struct item *items, size_t count, size_t *taken, struct error *e)
{
	const struct order *o = in->buffer->order;
	enum outcome outcome = TAKEN;
	size_t i = 0;

	if (!in->table_wanted) {
		while (i < count && (outcome = add_line(in, &items[i], NULL)) == TAKEN)
			i++;
	} else if (key_table_reserve(in->table,
	                             count * (o->distinct ? 1 + o->aggregate_count : 1))) {
		look_ahead(in, items, count);
		for (; i < count; i++) {
			struct slot *slot = key_table_find(in->table, items[i].key, items[i].hash,
			                                   in->buffer->arena.data);

			outcome = o->aggregate_count > 0 ? add_to_totals(in, &items[i], slot, e)
			                                 : add_line(in, &items[i], slot);
			if (outcome != TAKEN)
				break;
		}
	} else {
		/* Lines can do without a table that is full; totals cannot. */
		in->table_wanted = o->aggregate_count > 0;
		return in->table_wanted ? (*taken = 0, FULL)
		                        : add_batch(in, items, count, taken, e);
	}
	*taken = i;
	return outcome;
}

static void
judge_table(struct intake *in)
{
	uint64_t lines = in->lines - in->trial_start,
	         saved = lines - (in->buffer->count - in->trial_records);

	if (lines < TRIAL_LINES || in->buffer->order->aggregate_count > 0)
		return;
	in->table_wanted &= saved >= lines / TRIAL_SHARE;
	in->trial_start = in->lines;
	in->trial_records = in->buffer->count;
}

int
intake_add(struct intake *in, struct bytes *chunk, struct error *e)
{
	struct record_scanner scanner = scan_records(*chunk, in->buffer->order->dialect.terminator);
	enum outcome outcome = TAKEN;

	while (chunk->size > 0 && outcome == TAKEN) {
		struct item items[BATCH];
		ssize_t count = read_batch(in, &scanner, items, e);
		size_t taken;

		if (count < 0)
			return -1;
		outcome = add_batch(in, items, (size_t)count, &taken, e);
		for (size_t i = 0; in->sample != NULL && in->sample->bar > 0 && i < taken; i++)
			sample_add(in->sample, hash_bytes(items[i].line, 0),
			           bytes_head(items[i].key, items[i].partition_key_size));
		*chunk = bytes_between(taken < (size_t)count ? items[taken].origin : scanner.next,
		                       scanner.end);
		in->lines += taken;
		judge_table(in);
	}
	if (outcome == FULL && in->buffer->count == 0)
		return fail(e, FAULT_MEMORY,
		            "the record does not fit in the sort buffer that --memory allows");
	return outcome == FAILED ? -1 : 0;
}
