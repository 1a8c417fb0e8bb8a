/* node_agent.c - in a standing master's pool: start a worker for each job, as that job's user. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/account.h"
#include "os/machine.h"
#include "ship/cache.h"
#include "sort/budget.h"
#include "state.h"

enum { GRACE_TICKS = 50 };

struct agent {
	struct agent *next;
	pid_t pid;
	char *job;
	uint64_t port;
	int said;          /* its standard error */
	unsigned overstay; /* ticks since its job ended, if it has */
};

static uint64_t
node_memory(const struct options *o)
{
	return MAX(o->plan.resources.memory, CLUSTER_LEAST_MEMORY);
}

static uint64_t
node_slots(const struct options *o)
{
	return slots_within(o->plan.resources.slots,
	                    node_memory(o) - cluster_overhead(node_memory(o)), true);
}

int
node_agent_join(struct worker *w, struct tsv_line *line, struct error *e)
{
	const struct options *o = w->own;

	if (take_version(line, e) < 0)
		return -1;
	if ((line->bad |= w->job != NULL))
		return 0;
	w->is_node_agent = true;
	socket_tune(async_conn_fd(w->master), (double)tsv_take_number(line, UINT32_MAX));
	if (geteuid() == 0)
		cache_tend_public(o->plan.resources.scratch.items[0], o->plan.cluster.cache_size);
	async_conn_write_line(w->master, "sssuu", "node", w->name, user_name(geteuid()).text,
	                      node_slots(o), node_memory(o));
	return 0;
}

static void
add_arguments(const struct worker *w, const char *host, uint64_t port, uint64_t node,
              struct strings *argv)
{
	const struct options *o = w->own;

	add_program(argv, "mr-worker");
	add_option(argv, "--key-file", "-");
	add_option(argv, "--once", "--wait=0");
	add_option(argv, "--name", w->name);
	add_number(argv, "--node", node);
	add_number(argv, "-j", node_slots(o));
	add_size(argv, "-S", node_memory(o));
	add_number(argv, "--cache-size", o->plan.cluster.cache_size);
	for (size_t i = 0; i < o->plan.resources.scratch.count; i++) {
		char *real = realpath(o->plan.resources.scratch.items[i], NULL);

		add_option(argv, "-T", real != NULL ? real : o->plan.resources.scratch.items[i]);
		free(real);
	}
	strings_add(argv, address_join(w->dialled != NULL ? w->dialled
	                               : *host != '\0'    ? host
	                                                  : "127.0.0.1",
	                               port)
	                      .text);
}

/* It gets the job's key, and never the cluster's. */
int
node_agent_open(struct worker *w, struct tsv_line *line, struct error *e)
{
	const char *job = tsv_take(line), *user = tsv_take(line), *key = tsv_take(line);
	const uint64_t port = tsv_take_number(line, UINT16_MAX),
	               node = tsv_take_number(line, UINT32_MAX);
	const char *host = tsv_take(line);
	struct agent *a;
	struct strings argv = {0};
	int key_fd, said;
	pid_t pid = -1;

	if ((line->bad |= !w->is_node_agent))
		return 0;
	add_arguments(w, host, port, node, &argv);
	key_fd = open_memory(bytes_of(key), e);
	if ((said = open_memory(bytes_of(""), e)) >= 0 && key_fd >= 0 &&
	    (pid = fork_as(user, (int[]){key_fd, said, said}, 3, SIGTERM, e)) == 0)
		become_program(argv.items);
	close_fd(&key_fd);
	strings_free(&argv);
	if (pid < 0) {
		close_fd(&said);
		async_conn_write_line(w->master, "ssus", "closed", job, port, e->text);
		return 0;
	}
	a = allocate(1, sizeof *a);
	*a = (struct agent){w->agents, pid, copy_string(job), port, said};
	w->agents = a;
	return 0;
}

int
node_agent_close(struct worker *w, struct tsv_line *line, struct error *e)
{
	const char *job = tsv_take(line);

	(void)e;
	for (struct agent *a = w->agents; a != NULL; a = a->next)
		a->overstay += a->overstay == 0 && strcmp(a->job, job) == 0;
	return 0;
}

static void
bury(struct worker *w, struct agent *a)
{
	const int status = child_wait(a->pid);
	char last[300] = "";
	struct error ignored;

	if (read_fully(a->said, "", last, sizeof last - 1, 0, &ignored) < 0)
		last[0] = '\0';
	last[strcspn(last, "\n")] = '\0';
	if (status != 0)
		async_conn_write_line(w->master, "ssus", "closed", a->job, a->port,
		                      *last != '\0' ? last : describe_ending(status).text);
	if (geteuid() == 0)
		cache_tend_public(w->own->plan.resources.scratch.items[0],
		                  w->own->plan.cluster.cache_size);
	close(a->said);
	free(a->job);
	free(a);
}

static bool
is_agent(pid_t pid, void *worker)
{
	for (const struct agent *a = ((struct worker *)worker)->agents; a != NULL; a = a->next)
		if (a->pid == pid)
			return true;
	return false;
}

/* One that was killed has left its processes to us. */
void
node_agent_reap(struct worker *w)
{
	for (struct agent **place = &w->agents, *a; (a = *place) != NULL;)
		if (child_has_ended(a->pid)) {
			*place = a->next;
			bury(w, a);
		} else {
			place = &a->next;
		}
	end_children(is_agent, w);
}

void
node_agent_watch(struct worker *w)
{
	for (struct agent *a = w->agents; a != NULL; a = a->next)
		if (a->overstay > 0 && ++a->overstay % GRACE_TICKS == 0)
			kill(a->pid, a->overstay == GRACE_TICKS ? SIGTERM : SIGKILL);
}

/* They keep what they hold, and the next master's workers take their directories over. */
void
node_agent_dismiss(struct worker *w)
{
	const double deadline = machine_time() + 1;

	for (const struct agent *a = w->agents; a != NULL; a = a->next)
		kill(a->pid, SIGTERM);
	for (struct agent *a; (a = w->agents) != NULL;) {
		w->agents = a->next;
		child_await(a->pid, deadline);
		kill(a->pid, SIGKILL);
		bury(w, a);
	}
}
