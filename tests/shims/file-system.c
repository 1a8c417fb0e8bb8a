/*
 * file-system - for LD_PRELOAD: make mr's programs see a file system that lacks things. LACKS lists
 * them, and the calls fail with the errno whose number is in LACKS_ERRNO:
 *
 *	flags	renameat2 takes none
 *	flock, range	no locks of that kind
 *	links	no symbolic or hard links
 *	sync	no fsync
 *	inodes	a file that is not empty has a new inode number at each look, as FUSE may give
 *	two-locks	flock is a lock on a range, with an owner of its own, as on CIFS
 *
 * MOUNTS names a file to read instead of the table of mounts.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static bool
lacks(const char *what)
{
	const char *list = getenv("LACKS"), *number = getenv("LACKS_ERRNO");

	if (list == NULL || strstr(list, what) == NULL ||
	    strncmp(program_invocation_short_name, "mr-", 3) != 0)
		return false;
	errno = number != NULL ? (int)strtol(number, NULL, 10) : EOPNOTSUPP;
	return true;
}

static int
renumber(int result, struct stat *st)
{
	if (result == 0 && S_ISREG(st->st_mode) && st->st_size > 0 && lacks("inodes") &&
	    getrandom(&st->st_ino, sizeof st->st_ino, 0) < 0)
		abort();
	return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int
renameat2(int from_directory, const char *from, int to_directory, const char *to, unsigned flags)
{
	return flags != 0 && lacks("flags")
	           ? -1
	           : REAL(renameat2)(from_directory, from, to_directory, to, flags);
}

/* A process's lock conflicts with that of its own open file. */
int
flock(int fd, int how)
{
	if (lacks("two-locks"))
		return fcntl(fd, F_SETLK,
		             &(struct flock){.l_type = how == LOCK_UN ? F_UNLCK : F_WRLCK});
	return lacks("flock") ? -1 : REAL(flock)(fd, how);
}

int
fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return command == F_OFD_SETLK && lacks("range") ? -1 : REAL(fcntl)(fd, command, argument);
}

int
symlink(const char *target, const char *path)
{
	return lacks("links") ? -1 : REAL(symlink)(target, path);
}

int
link(const char *target, const char *path)
{
	return lacks("links") ? -1 : REAL(link)(target, path);
}

int
fsync(int fd)
{
	return lacks("sync") ? -1 : REAL(fsync)(fd);
}

int
fdatasync(int fd)
{
	return lacks("sync") ? -1 : REAL(fdatasync)(fd);
}

int
fstat(int fd, struct stat *st)
{
	return renumber(REAL(fstat)(fd, st), st);
}

int
lstat(const char *path, struct stat *st)
{
	return renumber(REAL(lstat)(path, st), st);
}

int
statfs(const char *path, struct statfs *fs)
{
	const int result = REAL(statfs)(path, fs);

	if (result == 0 && lacks("inodes"))
		fs->f_type = FUSE_SUPER_MAGIC;
	return result;
}

FILE *
setmntent(const char *path, const char *mode)
{
	return REAL(setmntent)(getenv("MOUNTS") != NULL ? getenv("MOUNTS") : path, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
