/*
 * no-children - for LD_PRELOAD: a kernel without CONFIG_PROC_CHILDREN. The file asked-for-children
 * is made to show that it had an effect.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int
open(const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list rest;

	if (fnmatch("/proc/*/children", path, 0) == 0) {
		close(creat("asked-for-children", 0600));
		errno = ENOENT;
		return -1;
	}
	va_start(rest, flags);
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(rest, mode_t);
	va_end(rest);
	return openat(AT_FDCWD, path, flags, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
