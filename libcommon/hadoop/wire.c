#include "hadoop/wire.h"

#include "hadoop/java.h"
#include "hadoop/typed.h"

enum { LENGTH_SIZE = 4 };

static void
add_as_text(struct buffer *to, enum datum_type type, struct bytes datum)
{
	if (type == DATUM_LONG || type == DATUM_NULL)
		add_java_string(to, type, datum);
	else
		buffer_add_padded(to, datum);
}

/* Text goes in its serialised form, which has a length of its own. */
static void
add_as_raw(struct buffer *to, enum datum_type type, struct bytes datum)
{
	const size_t start = to->size;

	add_big_endian(to, 0, LENGTH_SIZE);
	if (type == DATUM_TEXT)
		add_vint(to, (int64_t)datum.size);
	buffer_add_padded(to, datum);
	store32(to->data + start, __builtin_bswap32((uint32_t)(to->size - start - LENGTH_SIZE)));
}

static void
add_pair(struct buffer *to, const struct wire *wire, struct types types, const struct pair *pair)
{
	if (wire->kind == WIRE_RAW || wire->kind == WIRE_TYPED) {
		(wire->kind == WIRE_RAW ? add_as_raw : typed_add)(to, types.key, pair->key);
		(wire->kind == WIRE_RAW ? add_as_raw : typed_add)(to, types.value, pair->value);
		return;
	}
	if (!wire->drops_key)
		add_as_text(to, types.key, pair->key);
	if (!wire->drops_key && wire->kind == WIRE_TEXT)
		buffer_add_padded(to, wire->separator);
	if (wire->kind == WIRE_TEXT)
		add_as_text(to, types.value, pair->value);
	buffer_add_byte(to, '\n');
}

static int
next_written(struct stream *self, struct bytes *chunk, struct error *e)
{
	struct wire_writer *w = (struct wire_writer *)self;
	struct pair pair;
	int got = 0;

	w->chunk.size = 0;
	while (w->chunk.size < CHUNK_SIZE && (got = w->from->next(w->from, &pair, e)) > 0)
		add_pair(&w->chunk, w->wire, w->from->types, &pair);
	*chunk = buffer_bytes(&w->chunk);
	return got < 0 ? -1 : chunk->size > 0;
}

struct wire_writer
wire_writer(struct pairs *from, const struct wire *wire)
{
	return (struct wire_writer){{next_written}, from, wire};
}

ssize_t
frame_any_lines(struct record_reader *r, struct bytes held, struct error *e)
{
	/* A CR at the very end may be half of a CRLF. */
	size_t size = held.size - (held.data[held.size - 1] == '\r');

	(void)e;
	while (size > 0 && held.data[size - 1] != '\n' && held.data[size - 1] != '\r')
		size--;
	return (ssize_t)(r->ended ? held.size : size);
}

/* Of the key or value that starts data: 0 if it is not all there, or -1. */
static ssize_t
item_size(const struct wire *wire, struct bytes data, struct error *e)
{
	uint64_t size;

	if (wire->kind == WIRE_TYPED)
		return typed_size(data, e);
	size = LENGTH_SIZE + load_big_endian(data.data, LENGTH_SIZE);
	return size <= data.size ? (ssize_t)size : 0;
}

/* One pair at a time. */
static ssize_t
frame_binary(struct record_reader *r, struct bytes held, struct error *e)
{
	const struct wire_reader *owner =
	    (const void *)((char *)r - offsetof(struct wire_reader, reader));
	const ssize_t key = item_size(owner->wire, held, e),
	              value =
	                  key > 0 ? item_size(owner->wire, bytes_after(held, (size_t)key), e) : key;

	if (value == 0 && r->ended)
		return fail(e, FAULT_DATA,
		            "the command's output ends in the middle of a key or a value");
	return value > 0 ? key + value : value;
}

static int
next_line_pair(struct pairs *self, struct pair *pair, struct error *e)
{
	struct wire_reader *r = (struct wire_reader *)self;
	int got = r->rest.size > 0 ? 1 : record_reader_next(&r->reader, &r->rest, e);

	if (got <= 0)
		return got;
	if (r->wire->kind == WIRE_TEXT) {
		split_line(take_any_line(&r->rest), r->wire->separator, r->wire->key_fields, pair);
	} else {
		pair->key = take_any_line(&r->rest);
		pair->value = bytes_head(pair->key, 0);
	}
	self->may_wait = r->rest.size == 0;
	return 1;
}

static int
next_binary_pair(struct pairs *self, struct pair *pair, struct error *e)
{
	struct wire_reader *r = (struct wire_reader *)self;
	const bool is_raw = r->wire->kind == WIRE_RAW;
	struct bytes both;
	int got = record_reader_next(&r->reader, &both, e);
	size_t key_size;

	if (got <= 0)
		return got;
	key_size = (size_t)item_size(r->wire, both, e);
	pair->key = bytes_after(bytes_head(both, key_size), is_raw ? LENGTH_SIZE : 0);
	pair->value = bytes_after(both, key_size + (is_raw ? LENGTH_SIZE : 0));
	self->may_wait = r->reader.start == r->reader.held.size;
	return 1;
}

struct types
wire_types(const struct wire *wire)
{
	static const struct types types[] = {[WIRE_TEXT] = {DATUM_TEXT, DATUM_TEXT},
	                                     [WIRE_KEY_ONLY] = {DATUM_TEXT, DATUM_NULL},
	                                     [WIRE_RAW] = {DATUM_BYTES, DATUM_BYTES},
	                                     [WIRE_TYPED] = {DATUM_TYPED, DATUM_TYPED}};

	return types[wire->kind];
}

void
wire_reader_start(struct wire_reader *r, struct source *from, const struct wire *wire)
{
	const bool is_binary = wire->kind == WIRE_RAW || wire->kind == WIRE_TYPED;

	*r = (struct wire_reader){{is_binary ? next_binary_pair : next_line_pair, wire_types(wire)},
	                          wire};
	record_reader_start(&r->reader, from, is_binary ? frame_binary : frame_any_lines,
	                    bytes_of(""), PAIR_MOST);
}

void
wire_reader_free(struct wire_reader *r)
{
	record_reader_free(&r->reader);
}
