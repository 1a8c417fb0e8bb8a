/* launch.h - run a translated job, and speak of it as Hadoop does. */
#pragma once

#include "hadoop/translate.h"

/* Returns Hadoop's exit status. */
int launch(const struct translation *t, struct properties *p);
/* Print a line of Hadoop's log on standard error. */
void log_line(const char *level, const char *format, ...) PRINTF(2);

enum { STATUS_FAILED = 1, STATUS_NOT_STARTED = 5 };
