/* mr-master - run a whole job: split, map, sort, merge and reduce, through faults. */
#include "advice.h"
#include "cli/clobber.h"
#include "cli/program.h"
#include "dry_run.h"
#include "job.h"
#include "mr-master/verify/verify.h"
#include "os/child.h"
#include "os/signals.h"
#include "pool/client.h"
#include "stores.h"

static int
run(struct options *o, struct error *e)
{
	bool reads_stdin = o->input_count == 0 && o->pieces == NULL;
	int signals;

	if (o->dry_run) {
		print_dry_run(o);
		return 0;
	}
	if (o->tenant != NULL)
		return run_pool_job(o, e);
	if (check_job_outputs(o, e) < 0)
		return -1;
	warn_of_mistakes(o);
	if (is_submitted(o) && !o->verify)
		return client_run_job(o, e);
	for (size_t i = 0; i < o->input_count; i++)
		reads_stdin |= stdin_was_closed() && strcmp(o->inputs[i].path, "-") == 0;
	if ((reads_stdin && refuse_terminal_input("files", e) < 0) || prepare_stores(o, e) < 0 ||
	    (signals = catch_signals(e)) < 0)
		return -1;
	return o->verify ? verify_job(o, signals, e) : run_job(o, signals, e);
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MASTER,
	    "[-i PATH]... [-o DIR] [-m CMD] [-r CMD] [OPTION...] [PATH...]",
	    "Run cat PATH | MAP | sort | REDUCE on every core, and through faults.",
	    "mr-master -i logs/ -o out -m \"tr ' ' '\\n'\" -r 'uniq -c'",
	    true,
	    run};

	if (options_mention(MASTER | POOL, (const char *[]){"serve", NULL}, argc, argv))
		become_sibling("mr-pool", argv);
	return program_main(&program, argc, argv);
}
