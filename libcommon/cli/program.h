/* program.h - what every main does. */
#pragma once

#include "cli/options.h"

struct program {
	enum program_mask id;
	const char *usage;   /* what follows the program's name */
	const char *summary; /* for --help */
	const char *example;
	bool takes_operands;
	int (*run)(struct options *o, struct error *e);
};

/* Parse the options, run, report any error, and return the exit status. */
int program_main(const struct program *p, int argc, char *argv[]);
/* Instead of that: leave the command line to another of our programs, under this one's name. */
_Noreturn void become_sibling(const char *program, char *argv[]);
/* The first step of that, for a program with a command line of another kind. */
void prepare_process(void);
/* Those that the job which started this program shares with it, or else its own. */
struct task_stats *program_stats(void);
bool program_is_in_job(void);
/* Was standard input closed when the program started? It is /dev/null now. */
bool stdin_was_closed(void);
/* Fail rather than wait for someone to type the input. what is, say, "segments". */
int refuse_terminal_input(const char *what, struct error *e) MUST_CHECK;
