/* A segment is refused or gives groups that lie within their blocks, even if its checksums hold. */
#include "fuzz.h"
#include "segment/reader.h"

/* Mend the checksums, or hardly a change would get past them. */
static void
seal(struct buffer *file)
{
	struct block_head head;

	for (size_t at = PREAMBLE_SIZE; at + BLOCK_HEAD_SIZE <= file->size;
	     at += BLOCK_HEAD_SIZE + head.stored_size) {
		const struct bytes rest = bytes_after(buffer_bytes(file), at + BLOCK_HEAD_SIZE);

		block_head_load(file->data + at, &head);
		if (head.stored_size > rest.size)
			return;
		head.checksum = block_checksum(bytes_head(rest, head.stored_size), at);
		block_head_store(file->data + at, &head);
	}
}

static bool
lies_in(struct bytes part, const struct buffer *whole)
{
	return part.data >= whole->data && part.size <= whole->size &&
	       bytes_end(part) <= whole->data + whole->size;
}

static void
read_groups(const struct segment *s, uint32_t partition)
{
	struct read_context context = {MIB};
	struct segment_reader r = segment_reader(s, (struct selection){partition}, &context);
	struct error e;

	while (segment_reader_next(&r, &e) > 0)
		assert(lies_in(r.group.key, &r.block) && lies_in(r.group.body, &r.block));
	segment_reader_free(&r);
	read_context_free(&context);
}

static void
read_segment(int fd, size_t size, uint32_t partition)
{
	struct segment s = segment_within(fd, "fuzz", 0, size);
	struct segment_index index = {0};
	struct ranges ranges = {0};
	struct sort_spec spec;
	struct error e;

	if (segment_inspect(&s, partition, &spec, &ranges, &e) == 0) {
		read_groups(&s, partition);
		if (segment_load_index(&s, &index, &e) == 0 && partition != ALL_PARTITIONS &&
		    index.count > 0) {
			segment_narrow(&s, &index,
			               (struct key_range){index.entries[index.count / 2].key});
			read_groups(&s, partition);
		}
	}
	segment_index_free(&index);
	sample_free(&ranges.sample);
	segment_free(&s);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer file = copy_of(data, size);
	int fd;

	seal(&file);
	fd = file_of(buffer_bytes(&file));
	read_segment(fd, size, ALL_PARTITIONS);
	read_segment(fd, size, 0);
	close(fd);
	buffer_free(&file);
	return 0;
}
