/* program.h - start a Pipes program, and hold a connection that it has proved to be its own. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "hadoop/task.h"
#include "os/child.h"

struct pipes_program {
	pid_t pid;
	int listener, connection;
	char *secret_path;
	/* It answers the library's pings, and wakes the thread that sends them once the end is
	 * near. */
	pthread_t keeper;
	int stop_keeper;
	atomic_bool is_ending;
};

/* Release it even on failure. */
int program_start(struct pipes_program *p, struct hadoop_task *t, struct error *e) MUST_CHECK;
/* Wait for it to exit, and return its wait status. */
int program_await(struct pipes_program *p);
/* Ends it if it still runs. */
void program_release(struct pipes_program *p);
