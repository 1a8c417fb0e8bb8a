/*
 * fail-call - for LD_PRELOAD: harm the Nth write, sync or rename of a file, counted over all of
 * mr's processes. FAIL_CALL is "write|sync|rename once|onward|kill N FILE". FILE gains a byte a
 * call.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static bool
is_harmed(const char *call)
{
	const char *setting = getenv("FAIL_CALL"), *how;
	off_t count, n;
	char *path;
	int fd;

	if (setting == NULL || strncmp(setting, call, strlen(call)) != 0 ||
	    strncmp(program_invocation_short_name, "mr-", 3) != 0)
		return false;
	how = setting + strlen(call) + 1;
	n = strtol(strchr(how, ' '), &path, 10);
	if ((fd = open(path + 1, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) < 0 ||
	    REAL(write)(fd, ".", 1) != 1)
		abort();
	count = lseek(fd, 0, SEEK_CUR);
	close(fd);
	if (count == n && strncmp(how, "kill", 4) == 0)
		raise(SIGKILL);
	errno = strcmp(call, "write") == 0 ? ENOSPC : EIO;
	return count == n || (count > n && strncmp(how, "onward", 6) == 0);
}

static bool
is_write_harmed(int fd)
{
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && is_harmed("write");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
ssize_t
write(int fd, const void *data, size_t size)
{
	return is_write_harmed(fd) ? -1 : REAL(write)(fd, data, size);
}

ssize_t
writev(int fd, const struct iovec *parts, int count)
{
	return is_write_harmed(fd) ? -1 : REAL(writev)(fd, parts, count);
}

ssize_t
pwrite(int fd, const void *data, size_t size, off_t offset)
{
	return is_write_harmed(fd) ? -1 : REAL(pwrite)(fd, data, size, offset);
}

int
fsync(int fd)
{
	return is_harmed("sync") ? -1 : REAL(fsync)(fd);
}

int
fdatasync(int fd)
{
	return is_harmed("sync") ? -1 : REAL(fdatasync)(fd);
}

int
rename(const char *from, const char *to)
{
	return is_harmed("rename") ? -1 : REAL(rename)(from, to);
}

int
renameat2(int from_directory, const char *from, int to_directory, const char *to, unsigned flags)
{
	return is_harmed("rename") ? -1
	                           : REAL(renameat2)(from_directory, from, to_directory, to, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
