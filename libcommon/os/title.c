#include "os/title.h"

#include <bsd/unistd.h>
#include <sys/prctl.h>

static int argument_count;
static char **arguments;

/* The C library passes these to constructors. */
__attribute__((constructor)) static void
note_arguments(int argc, char *argv[])
{
	argument_count = argc;
	arguments = argv;
}

void
name_process(const char *name)
{
	prctl(PR_SET_NAME, name);
}

/* Given no variables, libbsd neither copies the environment nor blanks it in /proc. */
void
set_title(const char *name, const char *attempt, const char *job)
{
	if (argument_count > 0)
		setproctitle_init(argument_count, arguments, (char *[]){NULL});
	argument_count = 0;
	setproctitle("-%s %s %s", name, attempt, job);
}
