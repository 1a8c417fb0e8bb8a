/* zip.c - read zip, and no other format, from a file and by its directory. */
#include <unistd.h>

#include "container.h"

struct zip {
	struct container container;
	int fd;
	uint64_t offset, size;
	char input[64 * KIB];
};

static la_ssize_t
read_input(struct archive *archive, void *context, const void **data)
{
	struct zip *z = context;
	size_t size = MIN(sizeof z->input, z->size - z->offset);
	ssize_t got =
	    read_some(z->fd, "the zip archive", z->input, size, z->offset, z->container.error);

	(void)archive;
	if (got < 0)
		return container_fail_input(&z->container);
	z->offset += (size_t)got;
	*data = z->input;
	return got;
}

static la_int64_t
seek_input(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct zip *z = context;
	uint64_t base = whence == SEEK_END ? z->size : whence == SEEK_CUR ? z->offset : 0;

	(void)archive;
	z->offset = MIN(base + (uint64_t)offset, z->size);
	return (la_int64_t)z->offset;
}

/* No checksum covers a member's type, so one that is passed over must show that it has no data. */
static int
check_zip(struct container *c, struct archive_entry *entry, struct error *e)
{
	const char *target;

	(void)c;
	if (entry == NULL || archive_entry_filetype(entry) == AE_IFREG)
		return 0;
	target = archive_entry_symlink(entry);
	if (archive_entry_size(entry) > 0 || (target != NULL && strchr(target, '\n') != NULL))
		return fail(e, FAULT_DATA, "the member holds data, but is not marked as a file");
	return 0;
}

struct container *
open_zip(int fd, uint64_t size, struct error *e)
{
	struct zip *z = container_new(sizeof *z, WRAP_ZIP);

	z->fd = fd;
	z->size = size;
	z->container.check = check_zip;
	archive_read_support_format_zip_seekable(z->container.archive);
	archive_read_set_read_callback(z->container.archive, read_input);
	archive_read_set_seek_callback(z->container.archive, seek_input);
	return container_open(&z->container, e);
}
