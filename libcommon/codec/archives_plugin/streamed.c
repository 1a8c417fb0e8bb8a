/* tar.c - read tar, and no other format, from bytes that are already decoded. */
#include <inttypes.h>

#include "container.h"

enum { BLOCK_SIZE = 512, END_MARK_SIZE = 2 * BLOCK_SIZE };

struct tar {
	struct container container;
	struct feed *from;
	uint64_t zeros_at; /* all that was read from here on is zero */
};

static la_ssize_t
read_input(struct archive *archive, void *context, const void **data)
{
	struct tar *t = context;
	const la_ssize_t size = container_take_input(&t->container, t->from, data);
	la_ssize_t used = size;

	(void)archive;
	while (used > 0 && ((const char *)*data)[used - 1] == '\0')
		used--;
	if (used > 0)
		t->zeros_at = t->from->offset - (uint64_t)(size - used);
	return size;
}

static int
fail_cut(const struct feed *from, struct error *e)
{
	return fail(e, FAULT_DATA, "the tar archive is cut short at byte %" PRIu64,
	            from->offset + from->held.size);
}

/* libarchive is content with an archive that stops between two members. */
static int
check_tar(struct container *c, struct archive_entry *entry, struct error *e)
{
	const struct tar *t = (struct tar *)c;
	uint64_t members_end = (uint64_t)archive_read_header_position(c->archive);

	if (entry == NULL && t->from->offset < MAX(members_end, t->zeros_at) + END_MARK_SIZE)
		return fail_cut(t->from, e);
	return 0;
}

struct container *
open_tar(struct feed *from, struct error *e)
{
	struct tar *t;

	if (from->ended && from->held.size < BLOCK_SIZE) {
		fail_cut(from, e);
		return NULL;
	}
	t = container_new(sizeof *t, WRAP_TAR);
	t->from = from;
	t->container.check = check_tar;
	archive_read_support_format_tar(t->container.archive);
	/* This reads on past the end mark, so that the decoders reach their checksums too. */
	archive_read_set_options(t->container.archive, "tar:read_concatenated_archives");
	archive_read_set_read_callback(t->container.archive, read_input);
	return container_open(&t->container, e);
}
