#include "base/pace.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"

/* A nap grows to the shortest only after a dozen visits, so a small job takes none. */
enum { SHORTEST_NAP = 40, LONGEST_NAP = 2000 };

struct pace
pace_for(int fd)
{
	const int capacity = fcntl(fd, F_GETPIPE_SZ);

	return (struct pace){(size_t)MIN(MAX(capacity, 0), PIPE_SIZE) / 2};
}

void
pace_nap(const struct pace *p)
{
	if (p->microseconds >= SHORTEST_NAP)
		usleep(p->microseconds);
}

void
pace_note(struct pace *p, size_t moved)
{
	if (moved >= p->plenty)
		p->microseconds /= 2;
	else if (moved < p->plenty / 2)
		p->microseconds = MIN(p->microseconds + p->microseconds / 4 + 1, LONGEST_NAP);
}
