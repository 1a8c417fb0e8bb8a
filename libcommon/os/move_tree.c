#include "os/move_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/stream.h"
#include "os/tree.h"

int
rename_new(const char *from, const char *to)
{
	struct stat st;

	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return 0;
	if (!is_unsupported(errno))
		return -1;
	if (lstat(to, &st) < 0)
		return rename(from, to);
	errno = EEXIST;
	return -1;
}

static int
make_writable(const char *path, const struct stat *st, void *unused, struct error *e)
{
	(void)unused, (void)e;
	if (S_ISDIR(st->st_mode) && (st->st_mode & S_IRWXU) != S_IRWXU)
		chmod(path, (st->st_mode & ALLPERMS) | S_IRWXU);
	return 0;
}

int
make_movable(const char *root, struct error *e)
{
	return tree_walk(root, make_writable, NULL, e);
}

static int
fail_to_place(const char *to, struct error *e)
{
	if (errno == EEXIST)
		return fail(
		    e, FAULT_DATA,
		    "two files of the output are named %s: put $MR_TASK in the names of side files",
		    SHOW(strrchr(to, '/') + 1));
	return fail_errno(e, "%s", SHOW(to));
}

int
set_modified(const char *path, struct timespec time)
{
	return utimensat(AT_FDCWD, path, (struct timespec[]){{0, UTIME_OMIT}, time}, 0);
}

static int
copy_file(const char *from, const char *to, const struct stat *st, unsigned flags, struct error *e)
{
	int fd = open(to,
	              O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW |
	                  (flags & MOVE_APPEND ? O_APPEND : O_EXCL),
	              st->st_mode & 0777);
	int result = fd < 0 ? fail_to_place(to, e) : send_file(from, fd, to, e);

	if (result == 0 && !(flags & MOVE_UNSYNCED))
		result = sync_fd(fd, to, e);
	if (fd >= 0)
		result = close_written(fd, to, result, e);
	if (result == 0 && (flags & MOVE_TIMES))
		set_modified(to, st->st_mtim);
	if (result == 0 && !(flags & MOVE_COPY))
		unlink(from);
	return result;
}

static int
copy_link(const char *from, const char *to, struct error *e)
{
	char target[PATH_MAX] = "";

	if (readlink(from, target, sizeof target - 1) < 0)
		return fail_errno(e, "%s", SHOW(from));
	return symlink(target, to) < 0 ? fail_to_place(to, e) : 0;
}

static int
move_entries(const char *from, const char *to, mode_t mode, unsigned flags, struct error *e)
{
	const struct dirent *entry;
	struct stat st;
	DIR *directory;
	int result = 0;

	if (mkdir(to, mode | S_IRWXU) < 0 &&
	    (errno != EEXIST || lstat(to, &st) < 0 || !S_ISDIR(st.st_mode)))
		return fail_to_place(to, e);
	if ((directory = opendir(from)) == NULL)
		return fail_errno(e, "%s", SHOW(from));
	while (result == 0 && (entry = next_entry(directory)) != NULL) {
		char *source = format_string("%s/%s", from, entry->d_name),
		     *target = format_string("%s/%s", to, entry->d_name);

		result = move_tree(source, target, flags, e);
		free(source);
		free(target);
	}
	if (result == 0 && errno != 0)
		result = fail_errno(e, "%s", SHOW(from));
	closedir(directory);
	return result < 0 || (flags & MOVE_UNSYNCED) ? result : sync_path(to, e);
}

int
move_tree(const char *from, const char *to, unsigned flags, struct error *e)
{
	struct stat st;

	if (!(flags & MOVE_COPY)) {
		if (rename_new(from, to) == 0)
			return 0;
		if (errno != EEXIST && errno != EXDEV)
			return fail_errno(e, "%s: cannot move it to %s", SHOW(from), SHOW(to));
	}
	if (lstat(from, &st) < 0)
		return fail_errno(e, "%s", SHOW(from));
	if (S_ISDIR(st.st_mode))
		return move_entries(from, to, st.st_mode & 0777, flags, e);
	if (S_ISLNK(st.st_mode))
		return copy_link(from, to, e);
	if (!S_ISREG(st.st_mode))
		return fail(e, FAULT_DATA, "%s: not a file, a directory or a link", SHOW(from));
	return copy_file(from, to, &st, flags, e);
}

int
link_or_copy(const char *target, const char *path, struct error *e)
{
	/* File systems refuse a link in many ways: rclone's says EIO. */
	return symlink(target, path) == 0 ? 0
	                                  : move_tree(target, path, MOVE_COPY | MOVE_UNSYNCED, e);
}
