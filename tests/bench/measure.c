/*
 * measure - run a command, and print its wall time in microseconds or its peak memory in bytes.
 *
 * Memory is the largest sum of resident sizes that was seen among the command's processes, or
 * those whose names start with PREFIX. Looking takes CPU time, so no run gives both figures.
 * Whatever the command prints goes to standard error.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "os/child.h"
#include "os/machine.h"

#define USAGE "usage: measure time COMMAND... | measure memory PREFIX COMMAND..."

enum { SAMPLE_MICROSECONDS = 1000 };

/* The resident size of a process, or 0 if its name does not start with prefix. */
static uint64_t
resident_size(pid_t pid, const char *prefix)
{
	struct buffer name = {0}, sizes = {0};
	uint64_t pages = 0;

	if (strncmp(read_proc(pid, "comm", &name), prefix, strlen(prefix)) == 0)
		sscanf(read_proc(pid, "statm", &sizes), "%*u %" SCNu64, &pages);
	buffer_free(&name);
	buffer_free(&sizes);
	return pages * (uint64_t)getpagesize();
}

/* From vfork until exec a child shows its parent's name and memory, which must count once. */
static bool
share_memory(pid_t a, pid_t b)
{
	return syscall(SYS_kcmp, a, b, KCMP_VM, 0, 0) == 0;
}

static uint64_t
resident_below(pid_t parent, const char *prefix)
{
	struct buffer children = {0};
	uint64_t total = 0;
	pid_t pid;

	for (char *at = read_proc(parent, "task/*/children", &children);
	     (pid = (pid_t)strtol(at, &at, 10)) > 0;) {
		if (!share_memory(parent, pid))
			total += resident_size(pid, prefix);
		total += resident_below(pid, prefix);
	}
	buffer_free(&children);
	return total;
}

static pid_t
start(char *command[])
{
	struct error e;
	pid_t pid = child_start(command, (struct streams){-1, STDERR_FILENO, -1}, NULL, &e);

	if (pid < 0)
		errx(EXIT_FAILURE, "%s", e.text);
	return pid;
}

static void
require_success(pid_t pid)
{
	int status = child_wait(pid);

	if (status != 0)
		errx(EXIT_FAILURE, "the command %s", describe_ending(status).text);
}

static bool
is_running(pid_t pid)
{
	siginfo_t ended = {0};

	return waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       ended.si_pid == 0;
}

static uint64_t
wall_time(char *command[])
{
	double began = machine_time();

	require_success(start(command));
	return (uint64_t)((machine_time() - began) * 1e6);
}

static uint64_t
peak_memory(const char *prefix, char *command[])
{
	uint64_t peak = 0;
	pid_t pid;

	adopt_orphans();
	for (pid = start(command); is_running(pid); usleep(SAMPLE_MICROSECONDS)) {
		uint64_t now = resident_below(getpid(), prefix);

		peak = MAX(peak, now);
	}
	require_success(pid);
	return peak;
}

int
main(int argc, char *argv[])
{
	uint64_t figure;

	if (argc > 2 && strcmp(argv[1], "time") == 0)
		figure = wall_time(argv + 2);
	else if (argc > 3 && strcmp(argv[1], "memory") == 0)
		figure = peak_memory(argv[2], argv + 3);
	else
		errx(2, USAGE);
	if (printf("%" PRIu64 "\n", figure) < 0 || fclose(stdout) == EOF)
		err(EXIT_FAILURE, "standard output");
	return 0;
}
