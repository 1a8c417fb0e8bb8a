#include "os/syncer.h"

#include <errno.h>
#include <unistd.h>

#include "base/io.h"

#define STEP MIB

/* Starting the writes is not enough: a virtual disk may hold them all until it is told to flush. */
static void *
sync_data(void *syncer)
{
	struct syncer *s = syncer;

	if (fdatasync(s->fd) < 0)
		s->failure = errno;
	s->busy = false;
	return NULL;
}

void
syncer_await(struct syncer *s)
{
	if (s->started)
		pthread_join(s->thread, NULL);
	s->started = false;
}

void
syncer_note(struct syncer *s, int fd, size_t size)
{
	if ((s->unsynced += size) < STEP || s->busy)
		return;
	syncer_await(s);
	s->fd = fd;
	s->unsynced = 0;
	s->busy = true;
	s->started = pthread_create(&s->thread, NULL, sync_data, s) == 0;
}

int
syncer_finish(struct syncer *s, int fd, const char *name, struct error *e)
{
	const int failure = fsync(fd) < 0 ? errno : 0;

	syncer_await(s);
	errno = failure != 0 ? failure : s->failure;
	return errno == 0 || is_unsupported(errno) ? 0
	                                           : fail_errno(e, "%s: cannot sync", SHOW(name));
}
