/* mr-worker - run the attempts that a master hands out, and report on them. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "job/program.h"
#include "net/dial.h"
#include "sort/budget.h"
#include "state.h"

/* Returns 1 if the master was lost before it was done. */
static int
serve(const struct options *o, struct connection c, const char *dialled, int signals,
      struct error *e)
{
	struct worker w = {o, dialled, event_base_new(), .signals = signals, .error = e};

	if (w.base == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	worker_serve(&w, c);
	event_base_free(w.base);
	if (w.caught != 0)
		die_of(w.caught);
	return w.result < 0 ? -1 : dialled != NULL && !w.dismissed;
}

static int
serve_nearby(const struct options *o, const char *address, int signals, struct error *e)
{
	struct connection c = {STDIN_FILENO};
	socklen_t size = sizeof(int);
	int result;

	if (strcmp(address, "-") == 0 && getsockopt(c.fd, SOL_SOCKET, SO_TYPE, &result, &size) < 0)
		return fail_errno(e, "standard input");
	if (strcmp(address, "-") != 0 && connection_dial(&c, address, NULL, 0, e) < 0)
		return -1;
	/* A worker that is stopped must wake to see that its master has gone. */
	end_with_parent(SIGCONT);
	result = serve(o, c, NULL, signals, e);
	end_with_parent(0);
	return result;
}

/* A master that has taken us for lost takes us back as new. One that refuses the call has gone. */
static int
serve_afar(struct options *o, const char *addresses, int signals, struct error *e)
{
	struct keyring keys = {0};
	struct dialling d = {addresses, &keys, o->wait, signals, .awaits_start = true};
	struct connection c;
	int result;

	if (o->key == NULL)
		return fail(e, FAULT_USAGE, "TCP needs the master's key: give --key FILE");
	o->memory = MAX(o->memory, CLUSTER_LEAST_MEMORY);
	for (result = keyring_load(&keys, o->key, e) < 0 ? -1 : 1; result > 0;
	     d.awaits_start = false) {
		if (dial(&d, &c, e) < 0)
			result = d.awaits_start ? -1 : fail_at(e, "the master is lost");
		else if ((result = serve(o, c, address_host(d.answered.text).text, signals, e)) >
		             0 &&
		         o->once)
			result = fail(e, FAULT_SYSTEM, "the master is lost");
	}
	keyring_free(&keys);
	return result;
}

static int
run(struct options *o, struct error *e)
{
	int signals;

	if (o->operands.count != 1)
		return fail(e, FAULT_USAGE,
		            "give the master's address: HOST:PORT, the path of a socket, or - if "
		            "that is standard input");
	if ((signals = catch_signals(e)) < 0)
		return -1;
	adopt_orphans();
	return address_is_tcp(o->operands.items[0])
	           ? serve_afar(o, o->operands.items[0], signals, e)
	           : serve_nearby(o, o->operands.items[0], signals, e);
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    WORKER,
	    "--key FILE [-j N] [-S SIZE] [-T DIR] HOST:PORT",
	    "Run the attempts that a master hands out. --slurm and --ssh start these themselves.",
	    "mr-worker --key cluster.key -T /scratch head:7000",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
