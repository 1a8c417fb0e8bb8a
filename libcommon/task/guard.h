/* guard.h - the two processes of a runner: mr-guard, and its child mr-runner. */
#pragma once

#include "task/attempt.h"

/* Asks a guard to end its attempt as a failure. Any other signal that it catches just ends it. */
#define TIMEOUT_SIGNAL SIGALRM
/* Tells a guard that has set wants_log that the log is complete. */
#define LOG_SIGNAL SIGUSR1
/* A guard's exit status once its attempt has failed, with the cause in the stats. */
enum { GUARD_FAILED = 101 };

/*
 * Each message on the socket starts the attempt in a. It carries the descriptor for its log, and
 * perhaps one for its input. A byte comes back once it is done, and the next may start. Or else the
 * socket closes, and the guard exits once no descendant of it is left.
 */
pid_t guard_start(struct attempt *a, int *socket, struct error *e) MUST_CHECK;
/* Send such a message. input may be -1. */
int guard_send(int socket, int log, int input, struct error *e) MUST_CHECK;
