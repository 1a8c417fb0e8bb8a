/* command.h - run a user's mapper, combiner or reducer as a filter. SIGPIPE must be ignored. */
#pragma once

#include "base/child.h"
#include "base/meter.h"
#include "base/stream.h"

/* How all of a job's commands are run. */
struct command_rules {
	bool ok_status[256];     /* statuses other than 0 that are success */
	struct strings settings; /* NAME=VALUE */
	const char *directory;   /* where they run; NULL for ours */
	uint64_t memory_limit;   /* bytes of data for each process; 0 for no limit */
	uint64_t cpu_limit;      /* seconds for each process; 0 for no limit */
};

struct command {
	const char *role; /* for messages: "mapper" */
	const char *text;
	const struct command_rules *rules;
	const struct strings *settings; /* NULL, or more variables for this run */
	bool watched;                   /* tell the meter where its input pipe is */
	int out, err; /* where those go; with -1 we read the output, and it shares our errors */
};

/*
 * A command at work. Reading the source feeds the command, and gives what it prints. The source
 * ends once the command has succeeded and all the input has been read, even what it left.
 */
struct filter {
	struct source source;
	struct command command;
	struct stream *input;
	struct bytes unfed;
	pid_t pid;
	int to, from, witness;
	struct pace pace;
	bool input_ended;
};

/* With no input, the command reads our own standard input. */
int filter_start(struct filter *f, const struct command *command, struct stream *input,
                 struct error *e) MUST_CHECK;
/* The same exchange with whatever is at the other end of a socket, which stays the caller's. */
void filter_over_socket(struct filter *f, const char *role, int socket, struct stream *input);
/* Release a filter that was started, ending the command if it still runs. */
void filter_close(struct filter *f);
