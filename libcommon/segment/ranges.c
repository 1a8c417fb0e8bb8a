#include "segment/ranges.h"

void
ranges_pass_on(struct ranges *r, uint32_t only)
{
	/* A sample of only some of the segments would outlast them, and never fit the rest. */
	if (r->has_unsampled)
		sample_free(&r->sample);
	r->only = only > 0 ? only : r->only;
	r->lines_before = 0;
}

void
ranges_write(struct ranges *r, struct buffer *to)
{
	buffer_add_varint(to, r->only);
	buffer_add_varint(to, r->lines_before);
	sample_write(&r->sample, to);
}

bool
ranges_read(struct ranges *r, const struct sort_spec *spec, unsigned version, struct bytes stored)
{
	const char *at = stored.data;
	uint64_t only = 0;

	if (version > 1 && stored.size > 0) {
		only = varint_take(&at);
		r->lines_before += varint_take(&at);
	}
	if (at > bytes_end(stored) || only > spec->partitions)
		return false;
	if (!r->has_any)
		r->sample = sample_for(spec);
	r->only = !r->has_any || only == r->only ? (uint32_t)only : 0;
	r->has_any = true;
	r->last_was_sampled = at < bytes_end(stored);
	r->has_version_1 |= version == 1;
	return sample_read(&r->sample, bytes_between(at, bytes_end(stored)));
}
