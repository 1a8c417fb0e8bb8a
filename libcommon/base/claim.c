#include "base/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/tree.h"

/* A file, since NFS cannot lock a directory. */
#define LOCK_NAME "lock"

/* Sets e->number to ENOENT if the last owner removed the directory meanwhile. */
static int
try_claim(const char *path, const char *lock_path, struct error *e)
{
	struct stat st, held;
	int fd;

	if (mkdir(path, 0700) < 0 && errno != EEXIST) {
		fail_errno(e, "%s: cannot make the directory", SHOW(path));
		e->number = 0;
		return -1;
	}
	if (lstat(path, &st) < 0)
		return fail_errno(e, "%s", SHOW(path));
	if (!S_ISDIR(st.st_mode) || st.st_uid != geteuid())
		return fail(e, FAULT_SYSTEM, "%s: it exists, and is not a directory of this user's",
		            SHOW(path));
	if ((fd = open_file(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW, e)) < 0)
		return -1;
	if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno == EWOULDBLOCK)
			fail(e, FAULT_BUSY, "%s: another run is using it", SHOW(path));
		else
			fail_errno(e, "%s: cannot lock", SHOW(lock_path));
	} else if (fstat(fd, &held) < 0 || lstat(lock_path, &st) < 0 || st.st_ino != held.st_ino) {
		errno = ENOENT;
		fail_errno(e, "%s", SHOW(lock_path));
	} else {
		return fd;
	}
	close(fd);
	return -1;
}

int
claim_directory(const char *path, struct error *e)
{
	char *lock_path = format_string("%s/" LOCK_NAME, path);
	int fd;

	while ((fd = try_claim(path, lock_path, e)) < 0 && e->number == ENOENT)
		continue;
	free(lock_path);
	return fd;
}

struct clearing {
	DIR *directory;
	struct strings names;
};

static void
remove_one(size_t number, void *clearing)
{
	const struct clearing *c = clearing;

	tree_remove_at(dirfd(c->directory), c->names.items[number]);
}

/* To free the pages of a large file takes time, so several threads share the work. */
void
claim_clear(const char *path, bool (*kept)(const char *name, void *context), void *context)
{
	enum { NAMES_PER_THREAD = 5 };
	struct clearing c = {opendir(path)};

	for (bool more = c.directory != NULL; more; strings_free(&c.names)) {
		const struct dirent *entry;

		while (c.names.count < FILE_BATCH &&
		       (more = (entry = next_entry(c.directory)) != NULL))
			if (strcmp(entry->d_name, LOCK_NAME) != 0 &&
			    (kept == NULL || !kept(entry->d_name, context)))
				strings_add(&c.names, entry->d_name);
		run_parallel(c.names.count, threads_for(c.names.count, NAMES_PER_THREAD),
		             remove_one, &c);
	}
	if (c.directory != NULL)
		closedir(c.directory);
}

/* The lock goes last: from then on, what is in the directory is a new owner's. */
void
claim_remove(const char *path, int *lock)
{
	char *lock_path = format_string("%s/" LOCK_NAME, path);

	claim_clear(path, NULL, NULL);
	unlink(lock_path);
	close_fd(lock);
	rmdir(path);
	free(lock_path);
}
