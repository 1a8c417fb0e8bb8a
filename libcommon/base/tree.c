#include "base/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/parallel.h"

const struct dirent *
next_entry(DIR *directory)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(directory);
	} while (entry != NULL &&
	         (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
	return entry;
}

int
tree_walk(const char *root, tree_visitor *visit, void *context, struct error *e)
{
	const struct dirent *entry;
	struct stat st;
	DIR *directory;
	int result = 0;

	if (lstat(root, &st) < 0)
		return fail_errno(e, "%s", SHOW(root));
	if (visit(root, &st, context, e) < 0)
		return -1;
	if (!S_ISDIR(st.st_mode))
		return 0;
	if ((directory = opendir(root)) == NULL)
		return fail_errno(e, "%s", SHOW(root));
	while (result == 0 && (entry = next_entry(directory)) != NULL) {
		char *path = format_string("%s/%s", root, entry->d_name);

		result = tree_walk(path, visit, context, e);
		free(path);
	}
	if (result == 0 && errno != 0)
		result = fail_errno(e, "%s", SHOW(root));
	closedir(directory);
	return result;
}

/* Syncs that wait at the same time share a commit of the journal, and a flush of the disk. */
enum { SYNCS_AT_ONCE = 16 };

struct syncing {
	const struct strings *paths;
	atomic_bool failed;
	struct error *error;
};

static void
sync_one(size_t number, void *syncing)
{
	struct syncing *s = syncing;
	struct error e;

	if (sync_path(s->paths->items[number], &e) < 0 && !atomic_exchange(&s->failed, true))
		*s->error = e;
}

int
sync_paths(struct strings *paths, struct error *e)
{
	struct syncing s = {paths, .error = e};

	run_parallel(paths->count, MIN(paths->count / 2, SYNCS_AT_ONCE), sync_one, &s);
	strings_free(paths);
	return s.failed ? -1 : 0;
}

static int
gather_to_sync(const char *path, const struct stat *st, void *gathered, struct error *e)
{
	struct strings *paths = gathered;

	if (S_ISREG(st->st_mode) || S_ISDIR(st->st_mode))
		strings_add(paths, path);
	return paths->count == FILE_BATCH ? sync_paths(paths, e) : 0;
}

int
tree_sync(const char *root, struct error *e)
{
	struct strings paths = {0};
	const int result =
	    tree_walk(root, gather_to_sync, &paths, e) < 0 ? -1 : sync_paths(&paths, e);

	strings_free(&paths);
	return result;
}

/* By descriptor, so that a directory swapped for a link cannot lead the removal elsewhere. */
void
tree_remove_at(int parent, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	const struct dirent *entry;
	DIR *directory;
	int fd;

	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
	    unlinkat(parent, name, AT_REMOVEDIR) == 0)
		return;
	fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
	if ((fd = openat(parent, name, flags)) < 0)
		return;
	if ((directory = fdopendir(fd)) == NULL) {
		close(fd);
		return;
	}
	while ((entry = next_entry(directory)) != NULL)
		tree_remove_at(fd, entry->d_name);
	closedir(directory);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void
tree_remove(const char *root)
{
	tree_remove_at(AT_FDCWD, root);
}

char *
parent_directory(const char *path)
{
	char *copy = copy_string(path), *parent = copy_string(dirname(copy));

	free(copy);
	return parent;
}

char *
absolute_path(const char *path, struct error *e)
{
	char *here, *absolute;

	if (path[0] == '/')
		return copy_string(path);
	if ((here = getcwd(NULL, 0)) == NULL) {
		fail_errno(e, "cannot find the working directory");
		return NULL;
	}
	absolute = format_string("%s/%s", here, path);
	free(here);
	return absolute;
}

int
make_directories(const char *path, struct error *e)
{
	char *parent;
	int result;

	if (access(path, F_OK) == 0)
		return 0;
	if (errno != ENOENT)
		return fail_errno(e, "%s", SHOW(path));
	parent = parent_directory(path);
	result = strcmp(parent, path) == 0 ? 0 : make_directories(parent, e);
	if (result == 0 && mkdir(path, 0777) < 0 && errno != EEXIST)
		result = fail_errno(e, "%s: cannot make the directory", SHOW(path));
	if (result == 0)
		result = sync_path(parent, e);
	free(parent);
	return result;
}

uint64_t
file_stamp(const struct stat *st, uint64_t seed)
{
	const uint64_t facts[] = {st->st_ino, (uint64_t)st->st_size, (uint64_t)st->st_mtim.tv_sec,
	                          (uint64_t)st->st_mtim.tv_nsec};

	return hash_bytes((struct bytes){(const char *)facts, sizeof facts}, seed);
}

uint64_t
change_stamp(const struct stat *st, uint64_t seed)
{
	return hash_number((uint64_t)st->st_ctim.tv_sec << 30 ^ (uint64_t)st->st_ctim.tv_nsec,
	                   file_stamp(st, seed));
}
