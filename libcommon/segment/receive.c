#include "segment/receive.h"

struct receipt {
	struct source *from;
	const struct segment *to;
	struct buffer held;
	uint64_t written;
	bool unstored;
};

static int
write_held(struct receipt *r, struct error *e)
{
	const struct bytes held = buffer_bytes(&r->held);

	r->held.size = 0;
	r->written += held.size;
	r->unstored = write_at(r->to->fd, "a scratch file", held,
	                       r->to->base + r->written - held.size, e) < 0;
	return r->unstored ? -1 : 0;
}

/* The next bytes, which last until the next call. */
static const char *
take(struct receipt *r, size_t size, struct error *e)
{
	const uint64_t offset = r->written + r->held.size;
	ssize_t got;

	if (r->held.size >= CHUNK_SIZE && write_held(r, e) < 0)
		return NULL;
	if ((got = source_read_fully(r->from, buffer_reserve(&r->held, size), size, e)) < 0)
		return NULL;
	if ((size_t)got < size) {
		segment_damaged(r->to, offset, "it is cut short", e);
		return NULL;
	}
	r->held.size += size;
	return r->held.data + r->held.size - size;
}

static int
receive_block(struct receipt *r, size_t block_limit, struct block_head *head, struct error *e)
{
	const uint64_t offset = r->written + r->held.size;
	const char *bytes = take(r, BLOCK_HEAD_SIZE, e);

	if (bytes == NULL || segment_check_head(r->to, offset, bytes, head, e) < 0 ||
	    segment_check_room(r->to, head, block_limit, e) < 0 ||
	    (bytes = take(r, head->stored_size, e)) == NULL)
		return -1;
	return segment_check_payload(r->to, offset, head, bytes, e);
}

int
segment_receive(struct source *from, const struct segment *to, size_t block_limit, struct error *e)
{
	struct receipt r = {from, to};
	struct block_head head = {0};
	int result = take(&r, PREAMBLE_SIZE, e) != NULL ? 0 : -1;

	while (result == 0 && head.kind != BLOCK_END)
		result = receive_block(&r, block_limit, &head, e);
	if (result == 0 && (result = write_held(&r, e)) == 0 && r.written != to->size)
		result = segment_damaged(to, r.written, "bytes follow its end mark", e);
	buffer_free(&r.held);
	return result < 0 && (r.unstored || e->fault == FAULT_MEMORY) ? RECEIPT_UNSTORED : result;
}
