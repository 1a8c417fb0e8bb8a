/*
 * A process that is killed in a write cannot say how much of it went out. So a sorter that may be
 * run again writes to a pipe, and a thread of the master passes that on and keeps the count.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "direct.h"
#include "stdout_copier.h"

#define NAME "the sorted lines"

static void *
pass_on(void *relay)
{
	struct relay *r = relay;
	char chunk[64 * KIB];
	ssize_t got = 1;

	for (uint64_t left = r->sent; got > 0 && left > 0; left -= (uint64_t)MAX(got, 0))
		got = read_some(r->pipe[0], NAME, chunk, MIN(left, sizeof chunk), NO_OFFSET,
		                &r->error);
	r->failed = got < 0 || copy_to_stdout(r->pipe[0], NAME, &r->sent, &r->error) < 0;
	/* A sorter that is still writing then fails too. */
	close_fd(&r->pipe[0]);
	eventfd_write(r->done, 1);
	return NULL;
}

int
relay_open(struct relay *r, struct error *e)
{
	widen_pipe(STDOUT_FILENO);
	if ((r->done = eventfd(0, EFD_CLOEXEC)) < 0)
		return fail_errno(e, "cannot make an event descriptor");
	return open_pipe(r->pipe, e);
}

int
relay_start(struct relay *r, struct error *e)
{
	close_fd(&r->pipe[1]);
	if ((errno = pthread_create(&r->thread, NULL, pass_on, r)) != 0)
		return fail_errno(e, "cannot start a thread");
	r->busy = true;
	return 0;
}

void
relay_close(struct relay *r)
{
	if (r->busy)
		pthread_join(r->thread, NULL);
	r->busy = false;
	close_fd(&r->pipe[0]);
	close_fd(&r->pipe[1]);
	close_fd(&r->done);
}
