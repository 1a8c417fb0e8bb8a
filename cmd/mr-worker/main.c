/* mr-worker - run the attempts that a master hands out, and report on them. */
#include <sys/socket.h>
#include <unistd.h>

#include "cli/program.h"
#include "os/account.h"
#include "os/machine.h"
#include "os/signals.h"
#include "sort/budget.h"
#include "worker.h"

static int
serve(const struct options *o, struct connection c, const char *address, int signals,
      struct error *e)
{
	const struct address host =
	    address_is_tcp(address) ? address_host(address) : (struct address){""};
	const struct host_name machine = machine_name();

	return session_run((struct master_conn){&o->plan, o->name != NULL ? o->name : machine.text,
	                                        (uint32_t)o->worker.node,
	                                        address_is_tcp(address) ? host.text : NULL, e},
	                   c, signals);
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
dial_and_serve(const struct options *o, struct dialling *d, struct error *e)
{
	struct connection c;
	int end = SESSION_FINISHED;
	bool is_pool = false;

	do {
		if (dial(d, &c, e) < 0)
			return end == SESSION_FINISHED ? -1 : fail_at(e, "the master is lost");
		end = serve(o, c, d->answered.text, d->signals, e);
		/* A master that is dying may still take a call on its socket, and say nothing. */
		if (is_pool && end == SESSION_FINISHED && !address_is_tcp(d->answered.text))
			end = SESSION_LOST_POOL;
		d->awaits_start = is_pool |= end == SESSION_LOST_POOL;
		d->seconds = o->worker.wait;
	} while (end > SESSION_FINISHED && !o->worker.once);
	return end > SESSION_FINISHED ? fail(e, FAULT_SYSTEM, "the master is lost") : end;
}

static int
run(struct options *o, struct error *e)
{
	const char *key_file = o->plan.cluster.key_file;
	struct keyring keys = {0};
	struct dialling d = {o->operands.count == 1 ? o->operands.items[0] : NULL, &keys,
	                     .awaits_start = true};
	int result = -1;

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
	if (key_file != NULL)
		o->plan.resources.memory = MAX(o->plan.resources.memory, CLUSTER_LEAST_MEMORY);
	d.seconds = key_file != NULL || option_was_given(o, "wait") ? o->worker.wait : 0;
	if (key_file == NULL || keyring_load(&keys, key_file, e) == 0) {
		announce_ready("calling the master");
		result = dial_and_serve(o, &d, e);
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
