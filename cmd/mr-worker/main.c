/* mr-worker - run the attempts that a master hands out, and report on them. */
#include <sys/socket.h>
#include <unistd.h>

#include "cli/program.h"
#include "net/dial.h"
#include "os/account.h"
#include "os/machine.h"
#include "os/signals.h"
#include "sort/budget.h"
#include "state.h"

/* How a connection has ended, if not in a failure. */
enum parting { PARTING_FINAL, PARTING_WITH_JOB, PARTING_WITH_POOL };

static int
serve(const struct options *o, struct connection c, const char *address, int signals,
      struct error *e)
{
	const struct address host =
	    address_is_tcp(address) ? address_host(address) : (struct address){""};
	const struct host_name machine = machine_name();
	struct worker w = {o,
	                   address_is_tcp(address) ? host.text : NULL,
	                   o->name != NULL ? o->name : machine.text,
	                   event_base_new(),
	                   .signals = signals,
	                   .error = e};

	if (w.base == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	worker_serve(&w, c);
	event_base_free(w.base);
	if (w.caught != 0)
		die_of(w.caught);
	if (w.result < 0 || w.is_node_agent)
		return w.result < 0 ? -1 : PARTING_WITH_POOL;
	return w.dialled != NULL && !w.dismissed ? PARTING_WITH_JOB : PARTING_FINAL;
}

static int
serve_parent(const struct options *o, int signals, struct error *e)
{
	socklen_t size = sizeof(int);
	int result;

	if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &result, &size) < 0)
		return fail_errno(e, "standard input");
	/* A worker that is stopped must wake to see that its master has gone. */
	end_with_parent(SIGCONT);
	result = serve(o, (struct connection){STDIN_FILENO}, "-", signals, e);
	end_with_parent(0);
	return MIN(result, 0);
}

/*
 * A master that has taken us for lost takes us back as new. One job's master that refuses the call
 * has gone for good, but a standing one is waited for.
 */
static int
serve_callee(const struct options *o, struct dialling *d, struct error *e)
{
	struct connection c;
	int parting = PARTING_FINAL;
	bool is_pool = false;

	do {
		if (dial(d, &c, e) < 0)
			return parting == PARTING_FINAL ? -1 : fail_at(e, "the master is lost");
		parting = serve(o, c, d->answered.text, d->signals, e);
		d->awaits_start = is_pool |= parting == PARTING_WITH_POOL;
		d->seconds = o->wait;
	} while (parting > PARTING_FINAL && !o->once);
	return parting > PARTING_FINAL ? fail(e, FAULT_SYSTEM, "the master is lost") : parting;
}

static int
run(struct options *o, struct error *e)
{
	struct keyring keys = {0};
	struct dialling d = {o->operands.count == 1 ? o->operands.items[0] : NULL, &keys,
	                     .awaits_start = true};
	int result;

	if (d.addresses == NULL)
		return fail(e, FAULT_USAGE,
		            "give the master's address: HOST:PORT, the path of a socket, or - if "
		            "that is standard input");
	if ((d.signals = catch_signals(e)) < 0)
		return -1;
	adopt_orphans();
	raise_descriptor_limit();
	if (strcmp(d.addresses, "-") == 0)
		return serve_parent(o, d.signals, e);
	if (o->plan.cluster.key_file != NULL)
		o->plan.resources.memory = MAX(o->plan.resources.memory, CLUSTER_LEAST_MEMORY);
	d.seconds = o->plan.cluster.key_file != NULL || option_was_given(o, "wait") ? o->wait : 0;
	if ((result = o->plan.cluster.key_file != NULL
	                  ? keyring_load(&keys, o->plan.cluster.key_file, e)
	                  : 0) == 0) {
		announce_ready("calling the master");
		result = serve_callee(o, &d, e);
	}
	keyring_free(&keys);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    WORKER,
	    "--key-file FILE [-j N] [-S SIZE] [-T DIR] HOST:PORT",
	    "Run the attempts that a master hands out. --slurm and --ssh start their own.",
	    "mr-worker --key-file cluster.key -T /scratch head:7000",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
