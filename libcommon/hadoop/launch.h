/* launch.h - run a translated job, and speak of it as Hadoop does. */
#pragma once

#include "hadoop/translate.h"

/* Returns Hadoop's exit status. */
int launch(const struct translation *t, struct properties *p);

enum { STATUS_FAILED = 1, STATUS_NOT_STARTED = 5 };
