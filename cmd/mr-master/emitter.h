/* emitter.h - copy parts to standard output in the background, since its reader may be slow. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/error.h"

struct emitter {
	int done; /* becomes readable when a batch has been written */
	bool busy;
	bool removes; /* each part once it is out */
	struct strings parts;
	pthread_t thread;
	int result;
	struct error error;
};

int emitter_open(struct emitter *em, bool removes, struct error *e) MUST_CHECK;
/* Start on the parts that have been added. Leave the emitter alone until emitter_await. */
int emitter_start(struct emitter *em, struct error *e) MUST_CHECK;
int emitter_await(struct emitter *em, struct error *e) MUST_CHECK;
