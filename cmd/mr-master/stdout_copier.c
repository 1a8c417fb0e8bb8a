#include "stdout_copier.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/stream.h"

int
stdout_copier_open(struct stdout_copier *em, bool removes, struct error *e)
{
	widen_pipe(STDOUT_FILENO);
	*em = (struct stdout_copier){eventfd(0, EFD_CLOEXEC), .removes = removes};
	return em->done >= 0 ? 0 : fail_errno(e, "cannot make an event descriptor");
}

static void *
copy_parts(void *copier)
{
	struct stdout_copier *em = copier;

	for (size_t i = 0; em->result == 0 && i < em->parts.count; i++) {
		em->result =
		    send_file(em->parts.items[i], STDOUT_FILENO, "standard output", &em->error);
		if (em->removes)
			unlink(em->parts.items[i]);
	}
	eventfd_write(em->done, 1);
	return NULL;
}

int
stdout_copier_start(struct stdout_copier *em, struct error *e)
{
	if ((errno = pthread_create(&em->thread, NULL, copy_parts, em)) != 0)
		return fail_errno(e, "cannot start a thread");
	em->busy = true;
	return 0;
}

int
stdout_copier_await(struct stdout_copier *em, struct error *e)
{
	eventfd_t count;

	eventfd_read(em->done, &count);
	pthread_join(em->thread, NULL);
	em->busy = false;
	strings_free(&em->parts);
	if (em->result < 0)
		*e = em->error;
	return em->result;
}
