#include "sort/insert.h"

#include "key/field.h"
#include "key/partition.h"

enum { LOOK_AHEAD = 8 };
/* The table is dropped, until the next buffer, if it saves under 1 line in 64 over a trial. */
enum { TRIAL_LINES = 32768, TRIAL_BYTES = 1 << 20, TRIAL_SHARE = 64 };

enum insertion { FAILED = -1, FULL, TAKEN };
enum item_kind { LINE, LINE_TO_TOTAL, DISTINCT_VALUE };

struct inserter
inserter_for(struct sort_buffer *b, struct key_table *table, struct sample *sample,
             size_t record_limit)
{
	struct inserter in = {.table = table,
	                      .sample = sample,
	                      .batcher = {b->spec, record_limit, PARTITION_FROM_LINE},
	                      .repeats = 1};

	inserter_switch(&in, b);
	return in;
}

void
inserter_switch(struct inserter *in, struct sort_buffer *b)
{
	in->buffer = b;
	in->table_wanted = in->table != NULL;
	in->trial_start = in->lines;
	in->trial_records = in->trial_size = 0;
	if (in->table != NULL)
		key_table_clear(in->table);
}

void
inserter_free(struct inserter *in)
{
	buffer_free(&in->batcher.keys);
	buffer_free(&in->scratch);
}

static uint32_t
partition_of(const struct sort_spec *spec, const struct item *item)
{
	if (!sort_spec_stores_partitions(spec))
		return 0;
	if (spec->partitioner == PARTITION_FIELD)
		return item->partition;
	return partition_by_hash(spec, (struct bytes){item->key.data, item->partition_key_size});
}

/* There must be room. A plain key is part of text. slot is NULL, or the key's, and then leads here.
 */
static inline __attribute__((always_inline)) struct record *
add_record(struct inserter *in, const struct item *item, struct bytes text, size_t cell_count,
           struct key_slot *slot)
{
	struct sort_buffer *b = in->buffer;
	const uint32_t at = (uint32_t)(b->arena.size + 7 + cell_count * sizeof(union cell)) & ~7U;
	struct record *r = record_at(b->arena.data, at);
	const bool plain = b->spec->plain;
	char *end = (char *)(r + 1);

	*r = (struct record){
	    (uint32_t)(sizeof *r + (size_t)(plain ? item->key.data - text.data : 0)),
	    (uint32_t)item->key.size, (uint32_t)text.size, 0};
	for (size_t i = 0; i < cell_count; i++)
		record_cells(r, cell_count)[i] = (union cell){0};
	buffer_extend_to(&b->arena, copy_padded(plain ? end : copy_padded(end, item->key), text));
	*--b->entries = (struct sort_entry){key_prefix(item->key), at, partition_of(b->spec, item)};
	b->count++;
	if (slot != NULL) {
		in->table->used += slot->at == 0;
		*slot = (struct key_slot){item->hash, at};
	}
	return r;
}

static inline __attribute__((always_inline)) enum insertion
add_line(struct inserter *in, const struct item *item, struct key_slot *slot)
{
	struct sort_buffer *b = in->buffer;
	const struct bytes text = {item->line.data, item->line.size + 1};

	if (slot != NULL && slot->at != 0) {
		struct record *r = record_at(b->arena.data, slot->at);
		bool all_key = b->spec->plain && item->key.size == item->line.size;

		if (r->text_size == text.size && r->count < UINT32_MAX &&
		    (all_key || same_key(text, record_text(r, b->spec)))) {
			r->count++;
			return TAKEN;
		}
	}
	if (!sort_buffer_has_room(b, text.size + (b->spec->plain ? 0 : item->key.size)))
		return FULL;
	add_record(in, item, text, 0, slot)->count = in->repeats;
	return TAKEN;
}

static inline enum insertion
add_to_totals(struct inserter *in, const struct item *item, struct key_slot *slot, struct error *e)
{
	struct sort_buffer *b = in->buffer;
	const struct sort_spec *spec = b->spec;
	struct record *r = record_at(b->arena.data, slot->at);
	bool is_new = slot->at == 0 || r->count == UINT32_MAX;
	struct bytes label = item->key;
	struct values values;

	if (values_from_line(spec, item->line, &values, e) < 0)
		return FAILED;
	if (is_new && !spec->plain) {
		in->scratch.size = 0;
		add_key_label(spec, item->line, spec->key_count, &in->scratch);
		label = buffer_bytes(&in->scratch);
	}
	if (spec->distinct)
		in->promised +=
		    values.heap_most + spec->aggregate_count * (RECORD_OVERHEAD + item->key.size);
	if (!sort_buffer_has_room(b, label.size + item->key.size +
	                                 b->cell_count * sizeof(union cell) + values.heap_most +
	                                 in->promised))
		return FULL;
	if (is_new)
		r = add_record(in, item, label, b->cell_count, slot);
	r->count++;
	totals_merge(spec, record_cells(r, b->cell_count), &values, &b->arena, &in->scratch);
	return TAKEN;
}

static inline __attribute__((always_inline)) enum insertion
add_item(struct inserter *in, const struct item *item, enum item_kind kind, struct key_slot *slot,
         struct error *e)
{
	if (kind != DISTINCT_VALUE)
		return kind == LINE ? add_line(in, item, slot) : add_to_totals(in, item, slot, e);
	if (slot->at == 0)
		add_record(in, item, bytes_head(item->key, 0), 0, slot);
	return TAKEN;
}

/*
 * A lookup misses the cache twice, at the slot and at the record. Both are fetched some lines
 * ahead, while earlier lines are worked on.
 */
static inline __attribute__((always_inline)) enum insertion
add_through_table(struct inserter *in, struct item *items, size_t count, size_t *taken,
                  enum item_kind kind, struct error *e)
{
	const struct key_table table = *in->table;
	char *arena = in->buffer->arena.data;
	const size_t cells =
	    kind == LINE_TO_TOTAL ? in->buffer->cell_count * sizeof(union cell) : 0;

	for (size_t ahead = 0; ahead < count + LOOK_AHEAD + LOOK_AHEAD; ahead++) {
		const size_t near = ahead - LOOK_AHEAD, i = near - LOOK_AHEAD;

		if (ahead < count) {
			items[ahead].hash = key_table_hash(&table, items[ahead].key);
			prefetch(key_table_home(&table, items[ahead].hash));
		}
		if (near < count) {
			items[near].slot = key_table_probe(
			    &table, key_table_home(&table, items[near].hash), items[near].hash);
			prefetch(arena + items[near].slot->at - cells);
			prefetch(arena + items[near].slot->at + sizeof(struct record) +
			         sizeof(struct key_head) - 1);
		}
		if (i < count) {
			struct key_slot *slot = key_table_find_from(
			    &table, items[i].slot, items[i].key, items[i].hash, arena);
			enum insertion outcome = add_item(in, &items[i], kind, slot, e);

			if (outcome != TAKEN) {
				*taken = i;
				return outcome;
			}
		}
	}
	*taken = count;
	return TAKEN;
}

/*
 * Add the values that one aggregate counts. Totalling their lines has promised them room. Inlined,
 * this slows totals by a seventh.
 */
static __attribute__((noinline)) void
add_distinct_values(struct inserter *in, const struct item *lines, size_t count, uint32_t aggregate)
{
	const struct sort_spec *spec = in->buffer->spec;
	struct buffer *keys = &in->scratch;
	struct item values[BATCH];

	keys->size = 0;
	for (size_t i = 0; i < count; i++) {
		const size_t start = keys->size;
		struct bytes text = bytes_head(lines[i].line, 0);

		find_field(spec, lines[i].line, spec->aggregates[aggregate].field, &text);
		buffer_add_padded(keys, lines[i].key);
		buffer_add_byte(keys, (char)aggregate);
		if (spec->dialect.csv)
			csv_add_plain(keys, text);
		else
			buffer_add_padded(keys, text);
		values[i] = lines[i];
		values[i].key.size = keys->size - start;
	}
	place_keys(values, count, keys);
	add_through_table(in, values, count, &count, DISTINCT_VALUE, NULL);
}

static enum insertion
total_batch(struct inserter *in, struct item *items, size_t count, size_t *taken, struct error *e)
{
	const struct sort_spec *spec = in->buffer->spec;
	const enum insertion outcome = add_through_table(in, items, count, taken, LINE_TO_TOTAL, e);

	for (uint32_t i = 0; spec->distinct && i < spec->aggregate_count; i++)
		if (spec->aggregates[i].kind == AGGREGATE_DISTINCT)
			add_distinct_values(in, items, *taken, i);
	in->promised = 0;
	return outcome;
}

/* Sets *taken to how many of the items went in. */
static enum insertion
add_batch(struct inserter *in, struct item *items, size_t count, size_t *taken, struct error *e)
{
	const struct sort_spec *spec = in->buffer->spec;
	const bool has_room =
	    in->table_wanted &&
	    key_table_reserve(in->table, count * (spec->distinct ? 1 + spec->aggregate_count : 1));

	*taken = 0;
	if (spec->aggregate_count > 0)
		return has_room ? total_batch(in, items, count, taken, e) : FULL;
	/* Lines can do without a table that is full. */
	if ((in->table_wanted = has_room))
		return add_through_table(in, items, count, taken, LINE, e);
	while (*taken < count && add_line(in, &items[*taken], NULL) == TAKEN)
		++*taken;
	return *taken == count ? TAKEN : FULL;
}

static void
judge_table(struct inserter *in)
{
	uint64_t lines = in->lines - in->trial_start,
	         saved = lines - (in->buffer->count - in->trial_records);

	if ((lines < TRIAL_LINES && in->buffer->arena.size - in->trial_size < TRIAL_BYTES) ||
	    in->buffer->spec->aggregate_count > 0)
		return;
	in->table_wanted &= saved >= lines / TRIAL_SHARE;
	in->trial_start = in->lines;
	in->trial_records = in->buffer->count;
	in->trial_size = in->buffer->arena.size;
}

int
inserter_add(struct inserter *in, struct bytes *chunk, struct error *e)
{
	enum insertion outcome = TAKEN;

	while (chunk->size > 0 && outcome == TAKEN) {
		struct item items[BATCH];
		struct bytes rest = *chunk;
		ssize_t count = read_batch(&in->batcher, &rest, items, e);
		size_t taken;

		if (count < 0)
			return -1;
		outcome = add_batch(in, items, (size_t)count, &taken, e);
		for (size_t i = 0; in->sample != NULL && i < taken; i++)
			sample_add(in->sample, hash_bytes(items[i].key, 0),
			           bytes_head(items[i].key, items[i].partition_key_size));
		*chunk = taken < (size_t)count ? bytes_between(items[taken].origin, bytes_end(rest))
		                               : rest;
		in->lines += taken;
		judge_table(in);
		if (outcome == FULL && in->buffer->count == 0 && sort_buffer_enlarge(in->buffer))
			outcome = TAKEN;
	}
	if (outcome == FULL && in->buffer->count == 0)
		return fail(e, FAULT_MEMORY,
		            "the record does not fit in the sort buffer that --memory allows");
	return outcome == FAILED ? -1 : 0;
}
