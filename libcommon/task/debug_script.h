/* debug_script.h - start --debug-script for an attempt that has failed. */
#pragma once

#include "task/attempt.h"

/* It prints to out. This process moves to the directory of the attempt's commands. */
pid_t debug_script_start(const struct attempt *a, int out, struct error *e) MUST_CHECK;
