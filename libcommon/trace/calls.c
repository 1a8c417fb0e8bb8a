#include "trace/calls.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "trace/state.h"

enum call_effect {
	LOOKS,
	OPENS,    /* its flags follow its path */
	OPENS_AS, /* the same, through a pointer */
	RUNS,
	LISTS,
	WRITES,
	CREATES,
	REPLACES,
	RENAMES,    /* it reads one path, and replaces the one that follows */
	MOVES_ROOT, /* paths then mean something else to it than to us */
	DEBUGS,
	UNKNOWN_CALL /* of another architecture */
};

/* Which argument is the path, and whether the one before it is a directory to start from. */
struct system_call {
	uint32_t number;
	enum call_effect effect;
	uint8_t path;
	bool is_relative;
};

/* clang-format off */
static const struct system_call calls[] = {
	{UINT32_MAX, UNKNOWN_CALL},
	{SYS_openat, OPENS, 1, true},      {SYS_openat2, OPENS_AS, 1, true},
	{SYS_newfstatat, LOOKS, 1, true},  {SYS_statx, LOOKS, 1, true},
	{SYS_faccessat, LOOKS, 1, true},   {SYS_faccessat2, LOOKS, 1, true},
	{SYS_readlinkat, LOOKS, 1, true},  {SYS_chdir, LOOKS},
	{SYS_execve, RUNS},                {SYS_execveat, RUNS, 1, true},
	{SYS_getdents64, LISTS},           {SYS_unlinkat, WRITES, 1, true},
	{SYS_mkdirat, CREATES, 1, true},   {SYS_mknodat, CREATES, 1, true},
	{SYS_symlinkat, REPLACES, 2, true}, {SYS_linkat, RENAMES, 1, true},
	{SYS_renameat, RENAMES, 1, true},  {SYS_renameat2, RENAMES, 1, true},
	{SYS_mount, MOVES_ROOT},           {SYS_move_mount, MOVES_ROOT},
	{SYS_chroot, MOVES_ROOT},          {SYS_pivot_root, MOVES_ROOT},
	{SYS_setns, MOVES_ROOT},           {SYS_ptrace, DEBUGS},
#ifdef SYS_open
	{SYS_open, OPENS},      {SYS_stat, LOOKS},    {SYS_lstat, LOOKS},   {SYS_access, LOOKS},
	{SYS_readlink, LOOKS},  {SYS_getdents, LISTS}, {SYS_unlink, WRITES}, {SYS_creat, REPLACES},
	{SYS_mkdir, CREATES},   {SYS_mknod, CREATES}, {SYS_symlink, REPLACES, 1},
	{SYS_link, RENAMES},    {SYS_rename, RENAMES},
#endif
	/* Last, since the filter stops it only for a child that would escape the tracer. */
	{SYS_clone, DEBUGS},
};

#ifdef __x86_64__
enum { ARCHITECTURE = (int)AUDIT_ARCH_X86_64 };
#define ARGUMENTS(r) {(r).rdi, (r).rsi, (r).rdx, (r).r10}
#else
enum { ARCHITECTURE = (int)AUDIT_ARCH_AARCH64 };
#define ARGUMENTS(r) {(r).regs[0], (r).regs[1], (r).regs[2], (r).regs[3]}
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_IF(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, (uint32_t)(value), count, 0)
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static const struct sock_filter preamble[] = {
	LOAD(arch),
	SKIP_IF(BPF_JEQ, ARCHITECTURE, 1),
	RETURN(SECCOMP_RET_TRACE),
	LOAD(nr),
	SKIP_UNLESS(BPF_JSET, 1 << 30, 1), /* x32 */
	RETURN(SECCOMP_RET_TRACE),
	/* io_uring could open files unseen. Programs fall back, as on an older kernel. */
	SKIP_UNLESS(BPF_JEQ, SYS_io_uring_setup, 1),
	RETURN(SECCOMP_RET_ERRNO | ENOSYS),
	SKIP_UNLESS(BPF_JEQ, SYS_clone, 4),
	LOAD(args[0]),
	SKIP_UNLESS(BPF_JSET, CLONE_UNTRACED, 1),
	RETURN(SECCOMP_RET_TRACE | (LENGTH(calls) - 1)),
	RETURN(SECCOMP_RET_ALLOW),
	/* libc implements fstat this way, and it names no path. */
	SKIP_UNLESS(BPF_JEQ, SYS_newfstatat, 4),
	LOAD(args[3]),
	SKIP_UNLESS(BPF_JEQ, AT_EMPTY_PATH, 1),
	RETURN(SECCOMP_RET_ALLOW),
	LOAD(nr),
};
/* clang-format on */

/* Without the flag, which came with Linux 4.17, some kernels slow a filtered process down. */
static bool
install(const struct sock_fprog *program)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
	               program) == 0 ||
	       (errno == EINVAL && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, program) == 0);
}

int
calls_intercept(struct error *e)
{
	struct sock_filter filter[LENGTH(preamble) + 2 * LENGTH(calls)];
	struct sock_fprog program = {LENGTH(preamble), filter};

	memcpy(filter, preamble, sizeof preamble);
	for (uint32_t i = 1; i < LENGTH(calls) - 1; i++) {
		filter[program.len++] =
		    (struct sock_filter)SKIP_UNLESS(BPF_JEQ, calls[i].number, 1);
		filter[program.len++] = (struct sock_filter)RETURN(SECCOMP_RET_TRACE | i);
	}
	filter[program.len++] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
	if (install(&program) ||
	    (errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(&program)))
		return 0;
	return fail_errno(e, "this system does not allow seccomp");
}

/* The read stops where the thread's memory ends. A bad pointer will fail the thread's own call. */
static void
read_memory(pid_t thread, uint64_t address, void *to, size_t size, struct recorder *r)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec local = {to, size}, remote = {(void *)address, size};

	if (process_vm_readv(thread, &local, 1, &remote, 1, 0) < 0 && errno != EFAULT &&
	    errno != ESRCH)
		recorder_give_up(r, "a command ran a program whose memory cannot be read");
}

/* The allocated path of what a thread has open as fd, with name after it; or NULL. */
static char *
path_from(pid_t thread, int fd, const char *name)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof link, fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", (int)thread,
	         fd);
	if (readlink(link, target, sizeof target - 1) <= 0 || *target != '/')
		return NULL;
	return format_string("%s/%s", target, name);
}

/* Is it a pipe that came from the job's caller, as a shell's <(...) does? */
static bool
is_inherited_pipe(pid_t thread, int fd)
{
	struct stat ours, its;
	char link[64];

	snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)thread, fd);
	return fd > STDERR_FILENO && fstat(fd, &ours) == 0 && stat(link, &its) == 0 &&
	       S_ISFIFO(ours.st_mode) && ours.st_ino == its.st_ino;
}

/* Resolve a name as the thread would. Returns an allocated absolute path, or NULL for no file. */
static char *
resolve(pid_t thread, int directory, const char *name, struct recorder *r)
{
	static const char *const descriptors[] = {"/dev/fd/", "/proc/self/fd/"};
	static const char own_directory[] = "/proc/self/cwd/";

	for (size_t i = 0; i < LENGTH(descriptors); i++)
		if (starts_with(name, descriptors[i])) {
			char *rest;
			const int fd = (int)strtol(name + strlen(descriptors[i]), &rest, 10);

			if (is_inherited_pipe(thread, fd))
				recorder_give_up(r, "a command opened a pipe of the job's caller");
			return path_from(thread, fd, rest);
		}
	if (starts_with(name, own_directory))
		return path_from(thread, AT_FDCWD, name + strlen(own_directory));
	return *name == '/' ? copy_string(name) : path_from(thread, directory, name);
}

static char *
path_argument(pid_t thread, const struct system_call *call, const uint64_t *argument,
              struct recorder *r)
{
	char name[PATH_MAX + 1] = "";

	read_memory(thread, *argument, name, PATH_MAX, r);
	if (*name == '\0' && call->effect != RUNS)
		return NULL;
	return resolve(thread, call->is_relative ? (int)argument[-1] : AT_FDCWD, name, r);
}

static void
record_open(const char *path, uint64_t flags, struct recorder *r)
{
	const uint64_t mode = flags & O_ACCMODE;

	if ((flags & O_PATH) || (flags & O_TMPFILE) == O_TMPFILE) {
		recorder_add(r, path, ACCESS_LOOK);
	} else if ((flags & (O_TRUNC | O_EXCL)) == O_TRUNC) {
		recorder_add(r, path, ACCESS_REPLACE);
	} else {
		if (mode != O_RDONLY || (flags & O_CREAT))
			recorder_add(r, path, flags & O_CREAT ? ACCESS_CREATE : ACCESS_WRITE);
		if (mode != O_WRONLY)
			recorder_add(r, path, ACCESS_READ);
	}
}

static bool
gains_rights(const char *path)
{
	struct stat st;

	return geteuid() != 0 && stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	       (((st.st_mode & S_ISUID) && st.st_uid != geteuid()) ||
	        ((st.st_mode & S_ISGID) && st.st_gid != getegid()) ||
	        getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The kernel opens a script's interpreter without a call that we could see. */
static int
record_program(pid_t thread, const char *path, unsigned depth, struct recorder *r, struct error *e)
{
	enum { INTERPRETERS_MOST = 4 };
	char head[256] = "", *interpreter = NULL;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), result = 0;

	recorder_add(r, path, ACCESS_READ);
	if (gains_rights(path))
		result = fail(e, FAULT_COMMAND, "a command ran %s, which is setuid", SHOW(path));
	if (fd >= 0 && pread(fd, head, sizeof head - 1, 0) > 0 && starts_with(head, "#!") &&
	    depth < INTERPRETERS_MOST) {
		char *name = head + 2 + strspn(head + 2, " \t");

		name[strcspn(name, " \t\n")] = '\0';
		interpreter = resolve(thread, AT_FDCWD, name, r);
	}
	close_fd(&fd);
	if (result == 0 && interpreter != NULL)
		result = record_program(thread, interpreter, depth + 1, r, e);
	free(interpreter);
	return result;
}

/* What a thread has just looked at, and how often in a row. */
static struct last_look {
	pid_t thread;
	uint64_t path; /* its hash */
	unsigned count;
	bool is_listed; /* it has begun to read the names of listed_fd since */
	int listed_fd;
} last_looks[64];

static struct last_look *
last_look(pid_t thread)
{
	struct last_look *last = &last_looks[(size_t)thread % LENGTH(last_looks)];

	if (last->thread != thread)
		*last = (struct last_look){thread};
	return last;
}

static void
note_look(pid_t thread, const char *path, bool looks)
{
	struct last_look *last = last_look(thread);
	const uint64_t hash = name_hash(path, strlen(path));

	*last = (struct last_look){
	    thread, hash, (hash == last->path && !last->is_listed ? last->count : 0) + looks};
}

static bool
program_matches(pid_t thread, const char *pattern)
{
	char link[64], program[PATH_MAX] = "";

	snprintf(link, sizeof link, "/proc/%d/exe", (int)thread);
	return readlink(link, program, sizeof program - 1) > 0 &&
	       fnmatch(pattern, basename(program), FNM_EXTMATCH) == 0;
}

/* Most programs that ask whether a path is a link go on to follow it. */
static bool
stops_at_link(pid_t thread, const struct system_call *call, const uint64_t *argument)
{
	bool asks = (call->number == SYS_newfstatat && (argument[2] & AT_SYMLINK_NOFOLLOW)) ||
	            (call->number == SYS_statx && (argument[1] & AT_SYMLINK_NOFOLLOW));

#ifdef SYS_lstat
	asks |= call->number == SYS_lstat;
#endif
	return asks && program_matches(thread, "@(find|tar|du|stat|rsync)");
}

static int
record_path_call(pid_t thread, const struct system_call *call, const uint64_t *argument,
                 struct recorder *r, struct error *e)
{
	static const enum access accesses[] = {[LOOKS] = ACCESS_LOOK,
	                                       [WRITES] = ACCESS_WRITE,
	                                       [CREATES] = ACCESS_CREATE,
	                                       [REPLACES] = ACCESS_REPLACE,
	                                       [RENAMES] = ACCESS_READ};
	char *path = path_argument(thread, call, argument, r), *second = NULL;
	uint64_t flags = argument[1];
	int result = 0;

	if (path == NULL)
		return 0;
	note_look(thread, path, call->effect == LOOKS);
	if (stops_at_link(thread, call, argument))
		recorder_add_link(r, path);
	if (call->effect == OPENS_AS)
		read_memory(thread, argument[1], &flags, sizeof flags, r);
	if (call->effect == OPENS || call->effect == OPENS_AS)
		record_open(path, flags, r);
	else if (call->effect == RUNS)
		result = record_program(thread, path, 0, r, e);
	else
		recorder_add(r, path, accesses[call->effect]);
	if (call->effect == RENAMES &&
	    (second = path_argument(thread, call, argument + 1 + call->is_relative, r)) != NULL)
		recorder_add(r, second, ACCESS_REPLACE);
	free(second);
	free(path);
	return result;
}

static void
record_listing(pid_t thread, int fd, struct recorder *r)
{
	char *path = path_from(thread, fd, ""), *here = path_from(thread, AT_FDCWD, "");
	struct last_look *last = last_look(thread);

	/* A directory that was opened as "." has another hash: the importer never does that. */
	if (path != NULL && !(last->is_listed && last->listed_fd == fd))
		recorder_add_listing(
		    r, path,
		    (struct lister){
		        program_matches(thread, "python*"), here != NULL && strcmp(path, here) == 0,
		        !last->is_listed && last->path == name_hash(path, strlen(path) - 1)
		            ? last->count
		            : 0});
	last->is_listed = true;
	last->listed_fd = fd;
	free(here);
	free(path);
}

int
call_record(pid_t thread, struct recorder *r, struct error *e)
{
	struct user_regs_struct registers;
	unsigned long row;

	/* These fail if the thread has been killed meanwhile. */
	if (ptrace(PTRACE_GETEVENTMSG, thread, 0, &row) < 0 ||
	    ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS,
	           &(struct iovec){&registers, sizeof registers}) < 0)
		return 0;

	const struct system_call *call = &calls[row < LENGTH(calls) ? row : 0];
	const uint64_t arguments[] = ARGUMENTS(registers);

	switch (call->effect) {
	case DEBUGS:
		return fail(e, FAULT_COMMAND, "a command ran a debugger or a leak checker");
	case UNKNOWN_CALL:
		recorder_give_up(r, "a command ran a program for another architecture");
		return 0;
	case MOVES_ROOT:
		recorder_give_up(r, "a command changed its mounts or its root, as containers do");
		return 0;
	case LISTS:
		record_listing(thread, (int)arguments[0], r);
		return 0;
	default:
		return record_path_call(thread, call, arguments + call->path, r, e);
	}
}
