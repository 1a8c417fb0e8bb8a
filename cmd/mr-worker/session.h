/* session.h - obey one master, for as long as the connection lasts. */
#pragma once

#include "master_conn.h"

enum session_end { SESSION_FINISHED, SESSION_LOST_JOB, SESSION_LOST_POOL };

/* Returns one of those, or -1, and dies of a signal that asks it to. No process is left. */
int session_run(struct master_conn master, struct connection c, int signals) MUST_CHECK;
