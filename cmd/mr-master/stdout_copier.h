/* stdout_copier.h - copy parts to standard output in the background, since its reader may be slow.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"

struct stdout_copier {
	int done; /* becomes readable when a batch has been written */
	bool busy;
	bool removes; /* each part once it is out */
	struct strings parts;
	pthread_t thread;
	int result;
	struct error error;
};

int stdout_copier_open(struct stdout_copier *em, bool removes, struct error *e) MUST_CHECK;
/* Start on the parts that have been added. Leave the copier alone until stdout_copier_await. */
int stdout_copier_start(struct stdout_copier *em, struct error *e) MUST_CHECK;
int stdout_copier_await(struct stdout_copier *em, struct error *e) MUST_CHECK;
