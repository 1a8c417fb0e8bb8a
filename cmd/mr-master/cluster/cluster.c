#include <err.h>
#include <stdlib.h>

#include "base/memory.h"
#include "mr-master/state.h"
#include "os/machine.h"
#include "pool/submission.h"
#include "ship/manifest.h"

#define PROBE_NAME "/probe"
/* How long a resumed job waits for the workers that hold its maps' output. */
#define GATHER_SECONDS 5.0

static char *
probe_path(const struct job_dirs *p)
{
	return p->committer.staging != NULL ? format_string("%s" PROBE_NAME, p->committer.staging)
	                                    : copy_string("");
}

static int
write_probe(struct master *m, struct error *e)
{
	char *path = probe_path(m->table->dirs);
	int result = secret_invent(&m->cluster.probe, e);

	if (result == 0 && *path != '\0')
		result = write_file(path, bytes_of(m->cluster.probe.text), e);
	free(path);
	return result;
}

static int
start_listening(struct master *m, struct error *e)
{
	struct cluster *c = &m->cluster;
	const struct plan *plan = m->plan;
	const char *address = plan->cluster.listen != NULL ? plan->cluster.listen : ":0";
	struct address host = address_host(address);

	uint16_t port;
	int fd;

	if ((plan->cluster.key_file != NULL &&
	     keyring_load(&c->keys, plan->cluster.key_file, e) < 0) ||
	    ((launches_workers(plan) || plan->pool.directory != NULL) &&
	     (secret_invent(&c->launcher.key, e) < 0 ||
	      keyring_add(&c->keys, bytes_of(c->launcher.key.text), e) < 0)) ||
	    (fd = address_listen(address, e)) < 0)
		return -1;
	raise_descriptor_limit();
	c->acceptor = acceptor_new(m->base, fd, &c->keys, workers_accept, m);
	address_of_socket(fd, false, &port);
	if (strcmp(host.text, "0.0.0.0") == 0 || strcmp(host.text, "::") == 0)
		host.text[0] = '\0';
	c->listening = address_join(host.text, port);
	if (m->watch->verbose ||
	    (plan->cluster.key_file != NULL && strcmp(strrchr(address, ':'), ":0") == 0))
		warnx("listening on %s", c->listening.text);
	return 0;
}

static void
on_launcher(void *master)
{
	struct error e;

	if (!((struct master *)master)->over)
		master_check(master, cluster_tend(master, &e), &e);
	master_advance(master);
}

/* A submitted job's files are in its snapshot already. */
static int
open_server(struct master *m, struct error *e)
{
	struct cluster *c = &m->cluster;
	const struct plan *plan = m->plan;
	const struct job_dirs *dirs = m->table->dirs;
	struct strings directories = {0};
	int result = 0;

	strings_add_all(&directories, &dirs->work.directories);
	if (plan->pool.directory == NULL)
		result =
		    manifest_make(plan, m->watch, directories.items[0], false, &c->manifest, e);
	else
		strings_adopt(&directories, format_string("%s" GIVEN_NAME, plan->pool.directory));
	if (plan->pool.snapshot != NULL)
		snprintf(c->manifest.text, sizeof c->manifest.text, "%s", plan->pool.snapshot);
	if (result == 0)
		result = server_start(&c->server, plan, address_host(c->listening.text).text,
		                      dirs->job, c->secret.text, &directories, e);
	strings_free(&directories);
	return result;
}

int
cluster_open(struct master *m, struct error *e)
{
	struct cluster *c = &m->cluster;
	const struct job_dirs *dirs = m->table->dirs;
	c->is_gathering = dirs->resumed;
	if (start_listening(m, e) < 0 || write_probe(m, e) < 0 ||
	    secret_invent(&c->secret, e) < 0 || open_server(m, e) < 0)
		return -1;
	if (m->pool_slots.conn != NULL) {
		c->first_ready = machine_time();
		async_conn_write_line(m->pool_slots.conn, "sss", "listening",
		                      strrchr(c->listening.text, ':') + 1, c->launcher.key.text);
	}
	if (!launches_workers(m->plan))
		return 0;
	c->launcher = (struct launcher){m->plan,      m->watch->verbose, c->launcher.key,
	                                c->listening, on_launcher,       m};
	return launcher_start(&c->launcher, m->base, e);
}

void
cluster_answer_hello(struct master *m, struct worker_conn *w)
{
	struct cluster *c = &m->cluster;
	const struct job_dirs *dirs = m->table->dirs;
	char *probe = probe_path(dirs);

	w->launched_host = launcher_welcome(&c->launcher, w->name);
	async_conn_write_line(w->conn, "ssuuussss", "cluster", c->secret.text,
	                      (uint64_t)c->server.port, (uint64_t)(c->listening.text[0] == ':'),
	                      (uint64_t)job_dirs_stay(dirs, true),
	                      dirs->committer.output != NULL ? dirs->committer.output : "",
	                      c->manifest.text, probe, c->probe.text);
	free(probe);
}

void
cluster_forget(struct master *m, struct worker_conn *w)
{
	if (m->cluster.asked == w)
		m->cluster.asked = NULL;
}

static void
schedule_on_ready_workers(struct master *m)
{
	struct cluster *c = &m->cluster;
	const size_t expected = c->launcher.count;
	size_t ready = 0, preparing = 0;

	for (size_t i = 0; i < m->workers.count; i++) {
		const struct worker_conn *w = m->workers.conns[i];

		ready += w->conn != NULL && w->state == WORKER_READY;
		preparing += w->conn != NULL && w->state == WORKER_PREPARING;
	}
	if (ready > 0 && c->first_ready == 0)
		c->first_ready = machine_time();
	if ((m->table->unclaimed == 0 && preparing == 0) ||
	    (ready > 0 && (ready == expected || machine_time() > c->first_ready + GATHER_SECONDS)))
		c->is_gathering = false;
	for (size_t i = 0; ready > 0 && !c->is_gathering && i < m->workers.count; i++)
		if (m->workers.conns[i]->conn != NULL && m->workers.conns[i]->state == WORKER_READY)
			workers_schedule_on(m, m->workers.conns[i]);
}

int
cluster_tend(struct master *m, struct error *e)
{
	struct cluster *c = &m->cluster;
	struct buffer request = {0};

	if (server_watch(&c->server, e) < 0)
		return -1;
	if (c->launcher.plan != NULL && launcher_tend(&c->launcher, e) < 0) {
		m->ending->cut_short = true;
		return -1;
	}
	schedule_on_ready_workers(m);
	if (m->splitter.host != 0 && c->asked == NULL &&
	    (c->asked = workers_on_host(&m->workers, m->splitter.host)) != NULL) {
		if (splitter_ask(&m->splitter, &request, e) < 0)
			return -1;
		async_conn_send(c->asked->conn, buffer_bytes(&request));
		buffer_free(&request);
	}
	return 0;
}

/* The clock starts with the first worker, since Slurm may keep a job waiting for days. */
int
cluster_watch(struct master *m, double tick_seconds, struct error *e)
{
	struct cluster *c = &m->cluster;
	const double patience = m->plan->faults.worker_timeout;
	const uint64_t none = 0;

	while (c->absent_count <= m->hosts.names.count)
		APPEND(c->absent_ticks, c->absent_count, none);
	for (uint32_t host = 1; host < c->absent_count && c->first_ready > 0; host++) {
		const bool is_awaited = (m->splitter.host == host && c->asked == NULL) ||
		                        sched_awaits_host(m->sched, host);

		if (is_awaited && m->pool_slots.conn != NULL)
			async_conn_write_line(m->pool_slots.conn, "ss", "need",
			                      host_name(&m->hosts, host));
		c->absent_ticks[host] = is_awaited ? c->absent_ticks[host] + 1 : 0;
		if (patience > 0 && (double)c->absent_ticks[host] * tick_seconds > patience)
			return fail(e, FAULT_SYSTEM,
			            "%s has some of the input, and has had no worker for %g "
			            "seconds (see --worker-timeout)",
			            SHOW(host_name(&m->hosts, host)), patience);
	}
	for (size_t i = 0; i < m->workers.count; i++)
		tell_outputs(m, m->workers.conns[i]);
	return 0;
}

bool
cluster_owns(const struct cluster *c, pid_t pid)
{
	return pid == c->server.pid || launcher_owns(&c->launcher, pid);
}

void
cluster_stop_listening(struct cluster *c)
{
	acceptor_free(c->acceptor);
	c->acceptor = NULL;
}

void
cluster_close(struct cluster *c)
{
	server_stop(&c->server);
	launcher_stop(&c->launcher);
	keyring_free(&c->keys);
	free(c->changes);
	free(c->absent_ticks);
}
