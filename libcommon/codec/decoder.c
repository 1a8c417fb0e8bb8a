#include "codec/decoder.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/layout.h"

static int
fail_cut(const struct decoder *d, enum wrapping wrapping, struct error *e)
{
	return fail(e, FAULT_DATA, "the %s data is cut short at byte %" PRIu64,
	            wrapping_name(wrapping), d->from->offset + d->from->held.size);
}

/* Add the offset to what the codec said. Codecs read ahead, and check sums only afterwards. */
static int
fail_in_member(const struct decoder *d, struct error *e)
{
	if (e->fault != FAULT_DATA)
		return fail_at(e, "%s", wrapping_name(d->wrapping));
	return fail_at(e, "the %s data is damaged at or before byte %" PRIu64,
	               wrapping_name(d->wrapping), d->from->offset);
}

static int
skip_zeros(struct feed *from, struct error *e)
{
	int got;

	while ((got = feed_hold(from, 1, e)) > 0 && *from->held.data == '\0') {
		size_t zeros = 1;

		while (zeros < from->held.size && from->held.data[zeros] == '\0')
			zeros++;
		feed_take(from, zeros);
	}
	return got;
}

static int
skip_frame(struct decoder *d, struct error *e)
{
	uint64_t size = skippable_frame_size(d->from->held), end = d->from->offset + size;
	int got = 0;

	if (size == 0 && d->from->held.size >= SKIPPABLE_HEAD_SIZE)
		return fail(e, FAULT_DATA, "the frame header at byte %" PRIu64 " is damaged", end);
	d->more_is_due = announces_frame(d->from->held);
	while (d->from->offset < end && (got = feed_hold(d->from, 1, e)) > 0)
		feed_take(d->from, MIN(d->from->held.size, end - d->from->offset));
	if (got < 0)
		return -1;
	return size > 0 && d->from->offset == end ? 0 : fail_cut(d, WRAP_SKIPPABLE, e);
}

/* Pass over what may lie between members. Returns 1 and the next one's format, 0, or -1. */
static int
find_member(struct decoder *d, enum wrapping *wrapping, struct error *e)
{
	for (;;) {
		uint64_t start = d->from->offset, zeros;
		int got = skip_zeros(d->from, e);

		if (got <= 0 || (got = feed_hold(d->from, MEMBER_HEAD_SIZE, e)) < 0)
			return got;
		*wrapping = sniff_magic(d->from->held);
		/* Only xz allows padding between members. Elsewhere it is a member wiped out. */
		zeros = d->from->offset - start;
		if (*wrapping > WRAP_SKIPPABLE ||
		    (zeros > 0 && (d->wrapping != WRAP_XZ || zeros % 4 != 0)))
			return fail(e, FAULT_DATA,
			            "garbage, or a damaged member, follows the compressed data at "
			            "byte %" PRIu64,
			            start);
		if (*wrapping != WRAP_SKIPPABLE)
			return 1;
		if (skip_frame(d, e) < 0)
			return -1;
	}
}

static void
close_codec(struct decoder *d)
{
	if (d->codec != NULL && d->codec->release != NULL)
		d->codec->release(d->state);
	free(d->state);
}

/* Returns 1, 0 at the verified end, or -1. */
static int
start_member(struct decoder *d, struct error *e)
{
	enum wrapping wrapping = WRAP_NONE;
	int got = find_member(d, &wrapping, e);

	if (got == 0 && d->whole && d->more_is_due)
		return fail(e, FAULT_DATA,
		            "the compressed data is cut short at byte %" PRIu64
		            ", between two blocks",
		            d->from->offset);
	if (got <= 0)
		return got;
	if (wrapping != d->wrapping) {
		const struct codecs_plugin *plugin = load_codecs(e);

		if (plugin == NULL)
			return -1;
		close_codec(d);
		d->wrapping = wrapping;
		d->codec = plugin->decoders[wrapping];
		/* Clearing gzip's tables would take longer than decoding a small file. */
		d->state = d->codec->release != NULL ? allocate(1, d->codec->state_size)
		                                     : reallocate(NULL, 1, d->codec->state_size);
	}
	if (d->codec->start(d->state, bytes_head(d->from->held, MEMBER_HEAD_SIZE), d->memory, e) <
	    0)
		return fail_in_member(d, e);
	d->more_is_due = bgzf_holds_data(bgzf_block_size(d->from->held));
	d->inside = true;
	return 1;
}

/* Returns 1 or -1. */
static int
continue_member(struct decoder *d, struct flow *flow, struct error *e)
{
	size_t room = flow->room, used;
	int finished;

	if (!d->has_output && feed_hold(d->from, 1, e) < 0)
		return -1;
	flow->in = d->from->held;
	finished = d->codec->step(d->state, flow, e);
	used = feed_take(d->from, d->from->held.size - flow->in.size).size;
	if (finished < 0)
		return fail_in_member(d, e);
	if (!finished && used == 0 && flow->room == room && !d->has_output)
		return fail_cut(d, d->wrapping, e);
	d->has_output = !finished && flow->room == 0;
	d->inside = !finished;
	return 1;
}

static ssize_t
read_decoded(struct source *self, char *to, size_t size, struct error *e)
{
	struct decoder *d = (struct decoder *)self;
	struct flow flow = {.out = to, .room = MIN(size, GIB), .memory = d->memory};
	int got = 1;

	/* What has been decoded does not wait for a pipe that has run dry. */
	while (flow.room > 0 && got > 0 && (flow.out == to || !feed_is_dry(d->from)))
		got = d->inside ? continue_member(d, &flow, e) : start_member(d, e);
	return got < 0 ? -1 : flow.out - to;
}

void
decoder_start(struct decoder *d, struct feed *from, struct decoder_memory *memory, bool whole)
{
	*d = (struct decoder){{read_decoded}, from, memory, whole, WRAP_NONE};
}

void
decoder_free(struct decoder *d)
{
	close_codec(d);
	*d = (struct decoder){0};
}
