/* front.h - what the mains of mr-streaming and mr-pipes do. */
#pragma once

#include "hadoop/arguments.h"
#include "hadoop/task.h"

struct front {
	const char
	    *verb; /* what follows "hadoop" or "mapred" on the command line that this stands for */
	const char *usage, *summary, *example;
	const struct hadoop_option *options;
	/* Completes the arguments once all are taken. */
	int (*finish)(struct arguments *a, struct error *e);
	pipes_runner *run_pipes;
};

/* Run a job or, after --task, one of its tasks. Returns the exit status. */
int front_main(const struct front *f, char *argv[]);
