/* dial.h - reach a master, at the first of its addresses that answers. */
#pragma once

#include "net/connection.h"

struct dialling {
	const char *addresses; /* with commas between them */
	const struct keyring *keys;
	double seconds;    /* how long to go on trying */
	int signals;       /* -1, or from catch_signals: one that comes ends the program */
	bool awaits_start; /* go on even if every address refuses the call */
	struct address answered;
};

int dial(struct dialling *d, struct connection *c, struct error *e) MUST_CHECK;
