#include "input/identity.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "os/mount.h"

static uint64_t
nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int
hash_ends(int fd, const char *name, uint64_t size, struct bytes start, uint64_t *hash,
          struct error *e)
{
	const struct bytes head = bytes_head(start, IDENTITY_SAMPLE);
	char stored[IDENTITY_SAMPLE];
	struct bytes tail = {stored, MIN(size - head.size, sizeof stored)};
	ssize_t got = (ssize_t)tail.size;

	if (start.size == size)
		tail = bytes_after(start, size - tail.size);
	else if ((got = read_fully(fd, name, stored, tail.size, size - tail.size, e)) < 0)
		return -1;
	*hash = hash_bytes(bytes_head(tail, (size_t)got), hash_bytes(head, 0));
	return 0;
}

int
identify(int fd, const char *name, const struct stat *st, struct bytes head, struct identity *id,
         struct error *e)
{
	*id = (struct identity){st->st_ino, (uint64_t)st->st_size, nanoseconds(st->st_mtim),
	                        nanoseconds(st->st_ctim)};
	return hash_ends(fd, name, id->size, bytes_head(head, id->size), &id->sample, e);
}

struct identity
object_identity(uint64_t size, uint64_t modified)
{
	return (struct identity){1, size, modified};
}

bool
has_sample(int fd, const struct identity *id)
{
	char head[IDENTITY_SAMPLE];
	struct error ignored;
	const ssize_t got = read_fully(fd, "", head, MIN(id->size, sizeof head), 0, &ignored);
	uint64_t sample;

	return got >= 0 &&
	       hash_ends(fd, "", id->size, (struct bytes){head, (size_t)got}, &sample, &ignored) ==
	           0 &&
	       sample == id->sample;
}

/* FUSE and CIFS may give a file a new inode number whenever the kernel has forgotten it. */
static bool
is_renumbered(int fd, const char *path, const struct stat *st, const struct identity *id)
{
	return (uint64_t)st->st_size == id->size && nanoseconds(st->st_mtim) == id->modified &&
	       nanoseconds(st->st_ctim) == id->changed && !mount_is_local(path) &&
	       has_sample(fd, id);
}

bool
is_untouched(int fd, const struct identity *id)
{
	struct stat st;

	return fstat(fd, &st) == 0 && st.st_ino == id->inode &&
	       nanoseconds(st.st_ctim) == id->changed;
}

int
check_identity(int fd, const char *name, const struct identity *id, struct error *e)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return fail_errno(e, "%s", SHOW(name));
	if (id->inode != 0 && st.st_ino != id->inode && !is_renumbered(fd, name, &st, id))
		return fail(e, FAULT_DATA, "%s: the file was replaced after the job began",
		            SHOW(name));
	if ((uint64_t)st.st_size < id->size)
		return fail(e, FAULT_DATA,
		            "%s: the file shrank from %" PRIu64 " to %jd bytes after the job began",
		            SHOW(name), id->size, (intmax_t)st.st_size);
	if (id->inode == 0 || nanoseconds(st.st_mtim) == id->modified)
		return 0;
	/* An append sets the time before the size, so a file of the same size may be about to grow.
	 */
	lseek(fd, 0, SEEK_HOLE); /* waits for a write that is under way */
	if (has_sample(fd, id) &&
	    (identity_covers_all(id) || (fstat(fd, &st) == 0 && (uint64_t)st.st_size > id->size)))
		return 0;
	return fail(e, FAULT_DATA, "%s: the file was changed after the job began", SHOW(name));
}
