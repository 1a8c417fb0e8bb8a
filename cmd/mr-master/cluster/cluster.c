#include "cluster.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "mr-master/commit.h"
#include "os/machine.h"
#include "os/scratch.h"
#include "pool/submission.h"
#include "ship/manifest.h"

#define PROBE_NAME "/probe"
/* How long a resumed job waits for the workers that hold its maps' output. */
#define GATHER_SECONDS 5.0
enum { FETCH_FAILURES_MOST = 3, UNRESPONSIVE_TICKS = 20 };

static struct path
probe_path(const struct cluster *c)
{
	const char *staging = c->loop->table->dirs->committer.staging;

	return staging != NULL ? format_path("%s" PROBE_NAME, staging) : (struct path){""};
}

static void
schedule_ready_workers(struct cluster *c)
{
	struct worker_conn *const *conns = c->workers->conns;
	size_t ready = 0, preparing = 0;

	for (size_t i = 0; i < c->workers->count; i++) {
		ready += conns[i]->conn != NULL && conns[i]->state == WORKER_READY;
		preparing += conns[i]->conn != NULL && conns[i]->state == WORKER_PREPARING;
	}
	if (ready > 0 && c->first_ready == 0)
		c->first_ready = machine_time();
	if ((c->unfound == 0 && preparing == 0) ||
	    (ready > 0 &&
	     (ready == c->launcher.count || machine_time() > c->first_ready + GATHER_SECONDS)))
		c->is_gathering = false;
	for (size_t i = 0; ready > 0 && !c->is_gathering && i < c->workers->count; i++)
		if (conns[i]->conn != NULL && conns[i]->state == WORKER_READY)
			worker_schedule(conns[i]);
}

/* The pieces are used only once all have come, so a worker that is lost can be replaced. */
static int
ask_to_split(struct cluster *c, struct error *e)
{
	struct strings argv = {0};
	struct buffer words = {0};

	close_fd(&c->relayed);
	if ((c->relayed = open_nameless(job_directory(c->loop->table->dirs), e)) < 0)
		return -1;
	splitter_run_arguments(c->splitter, &argv);
	for (size_t i = 1; i < argv.count; i++)
		tsv_add(&words, i + 1 < argv.count ? "s+" : "s", argv.items[i]);
	SEND(c->asked, TO_WORKER_SPLIT, .words = buffer_bytes(&words));
	buffer_free(&words);
	strings_free(&argv);
	return 0;
}

/* From time to time, and whenever something that it waits for may have happened. */
static void
poll_cluster(void *cluster)
{
	struct cluster *c = cluster;
	struct error e;

	if (!c->loop->over)
		loop_check(c->loop, server_watch(&c->server, &e), &e);
	if (!c->loop->over && c->launcher.plan != NULL && launcher_poll(&c->launcher, &e) < 0) {
		c->loop->ending->cut_short = true;
		loop_check(c->loop, -1, &e);
	}
	if (c->loop->over)
		return;
	schedule_ready_workers(c);
	if (c->splitter->host != 0 && c->asked == NULL &&
	    (c->asked = worker_on_host(c->workers, c->splitter->host)) != NULL)
		loop_check(c->loop, ask_to_split(c, &e), &e);
}

bool
cluster_awaits_host(const struct cluster *c, uint32_t host)
{
	return (c->splitter->host == host && c->asked == NULL) ||
	       sched_awaits_host(c->loop->sched, host);
}

/* Task boundaries that a mapper can see must not depend on the slots, so we only advise. */
static void
advise_on_task_size(struct cluster *c)
{
	const struct task_table *t = c->loop->table;
	const uint64_t slots = sched_slots(c->loop->sched), maps = t->tasks[PHASE_MAP];

	if (c->has_advised || !t->input_ended || slots < 4 * maps ||
	    t->input_size <= 32 * MIB * maps ||
	    t->plan->input.split_size + t->plan->input.split_records > 0 || c->loop->watch->quiet)
		return;
	c->has_advised = true;
	LOOP_WARN(c->loop,
	          "%" PRIu64 " maps leave most of %" PRIu64
	          " slots idle; if the input can be cut, -s makes more",
	          maps, slots);
}

/* The clock starts with the first worker, since Slurm may keep a job waiting for days. */
static void
tick(void *cluster)
{
	struct cluster *c = cluster;
	const double patience = c->loop->plan->faults.worker_timeout;
	const uint64_t none = 0;
	struct error e;

	poll_cluster(c);
	while (c->absent_count <= c->hosts.names.count)
		APPEND(c->absent_ticks, c->absent_count, none);
	for (uint32_t host = 1; host < c->absent_count && c->first_ready > 0; host++) {
		c->absent_ticks[host] =
		    cluster_awaits_host(c, host) ? c->absent_ticks[host] + 1 : 0;
		if (patience > 0 && (double)c->absent_ticks[host] * TICK_SECONDS > patience) {
			fail(&e, FAULT_SYSTEM,
			     "%s has some of the input, and has had no worker for %g seconds (see "
			     "--worker-timeout)",
			     SHOW(host_name(&c->hosts, host)), patience);
			loop_check(c->loop, -1, &e);
		}
	}
	locations_tick(&c->locations);
	advise_on_task_size(c);
}

static void
greet(void *cluster, struct worker_conn *w)
{
	struct cluster *c = cluster;
	const struct job_dirs *dirs = c->loop->table->dirs;

	w->host = w->name != NULL ? host_number(&c->hosts, w->name) : OWN_HOST;
	w->rack = host_rack(&c->hosts, w->host);
	if (w != c->workers->own) {
		w->launched_host = launcher_note_worker(&c->launcher, w->name, w->usable_slots > 0);
		SEND(w, TO_WORKER_CLUSTER,
		     .cluster = {c->secret.text, c->server.port, c->listening.text[0] == ':',
		                 job_dirs_stay(dirs, true), dirs->committer.output,
		                 c->manifest.text, probe_path(c).text, c->probe.text});
		if (dirs->committer.direct.probe != NULL)
			SEND(w, TO_WORKER_UPLOAD, .probe = dirs->committer.direct.probe);
	}
	poll_cluster(c);
}

/* The worker still serves its host's input. */
static void
refuse(void *cluster, const struct error *e)
{
	LOOP_WARN(((struct cluster *)cluster)->loop, "%s, and gets no task", e->text);
}

static void
forget(void *cluster, struct worker_conn *w)
{
	struct cluster *c = cluster;

	if (w->launched_host != NULL)
		launcher_replace(w->launched_host, w->state >= WORKER_READY);
	if (c->asked == w)
		c->asked = NULL;
}

/* The map whose committed attempt that is, or NULL. */
static struct task_entry *
committed_map(struct task_table *t, struct attempt_id id)
{
	struct task_entry *entry =
	    id.phase == PHASE_MAP && id.task < t->tasks[PHASE_MAP] ? task_entry(t, id) : NULL;

	return entry != NULL && entry->committed && same_attempt(entry->commit.id, id) ? entry
	                                                                               : NULL;
}

/* On any machine, a map's segment has its attempt's name. */
static void
find_lost(void *cluster, const struct outcome *reducer, bool *found)
{
	struct loop *loop = ((struct cluster *)cluster)->loop;
	struct attempt_id id;

	if (!parse_segment_name(basename(reducer->segment), &id))
		return;
	if (committed_map(loop->table, id) != NULL)
		loop_lose_output(loop, id.task);
	*found = true;
}

static void
receive_unfetched(struct loop *loop, const struct worker_conn *w, const char *name,
                  const char *cause)
{
	struct attempt_id id;
	bool has_number;
	struct task_entry *entry =
	    parse_name(name, &id, &has_number) ? committed_map(loop->table, id) : NULL;

	if (entry == NULL || ++entry->fetch_failures != FETCH_FAILURES_MOST)
		return;
	loop->latest.id = (struct attempt_id){PHASE_COUNT};
	loop->latest.text.size = 0;
	buffer_printf(&loop->latest.text, "%s cannot fetch the output of %s: %s",
	              SHOW(worker_name(w)), attempt_name(id).text, SHOW(cause));
	if (loop->watch->verbose)
		LOOP_WARN(loop, "%s", buffer_string(&loop->latest.text));
	loop_lose_output(loop, id.task);
}

/* The worker has a segment from an earlier run, which may then be taken over. */
static void
receive_have(struct cluster *c, const struct worker_conn *w, struct attempt_id id, uint64_t digest)
{
	struct task_table *t = c->loop->table;
	struct task_entry *entry = id.task < t->allocated[id.phase] ? task_entry(t, id) : NULL;

	if (entry != NULL && entry->offered && t->homes[id.phase]->may_come_back &&
	    same_attempt(entry->commit.id, id) && entry->commit.digest == digest) {
		c->unfound -= c->unfound > 0 && entry->holder == 0;
		entry->holder = w->number + 1;
	}
}

/* A log that cannot be written is no reason to fail the job. */
static void
receive_log(struct loop *loop, const struct from_worker *m)
{
	struct paths p = attempt_paths(loop->table, m->log.id);
	const struct path path = format_path("%s%s", p.work, m->log.ending);
	struct error e;
	int fd = open_file(path.text, O_WRONLY | O_CREAT | O_APPEND, &e);

	if (fd < 0 || write_fully(fd, path.text, m->log.text, &e) < 0)
		LOOP_WARN(loop, "%s", e.text);
	close_fd(&fd);
}

static int
receive_split(struct cluster *c, const struct from_worker *m, struct error *e)
{
	if (m->kind == FROM_WORKER_PIECE)
		return dprintf(c->relayed, "%s\n", m->words.data) < 0
		           ? fail_errno(e, "a scratch file: cannot write")
		           : 0;
	if (m->split.failed)
		return fail(e, m->split.fault, "on %s: %s", SHOW(worker_name(c->asked)),
		            SHOW(m->split.cause));
	c->asked = NULL;
	splitter_end_remote_run(c->splitter, PATH("/proc/self/fd/%d", c->relayed));
	poll_cluster(c);
	return 0;
}

static void
receive(void *cluster, struct worker_conn *w, const struct from_worker *m)
{
	const bool is_of_split = m->kind == FROM_WORKER_PIECE || m->kind == FROM_WORKER_SPLIT;
	struct cluster *c = cluster;
	struct error e;

	if ((is_of_split && w != c->asked) ||
	    (m->kind == FROM_WORKER_READY && w->state != WORKER_PREPARING)) {
		worker_refuse(w);
	} else if (is_of_split) {
		loop_check(c->loop, receive_split(c, m, &e), &e);
	} else if (m->kind == FROM_WORKER_READY) {
		w->port = m->ready.port;
		w->shares_output =
		    m->ready.shares_output && c->loop->table->dirs->committer.direct.probe == NULL;
		c->locations.has_shared_output |= w->shares_output;
		w->state = WORKER_READY;
		if (c->loop->watch->verbose)
			loop_print(c->loop,
			           "a worker on %s has joined, with %" PRIu32 " slots and %" PRIu64
			           "M",
			           SHOW(worker_name(w)), w->slots, w->memory / MIB);
		poll_cluster(c);
	} else if (m->kind == FROM_WORKER_UNFIT) {
		LOOP_WARN(c->loop, "the worker on %s cannot work: %s", SHOW(worker_name(w)),
		          SHOW(m->cause));
	} else if (m->kind == FROM_WORKER_HAVE) {
		receive_have(c, w, m->have.id, m->have.digest);
	} else if (m->kind == FROM_WORKER_LOG && worker_attempt(w, m->log.id) != NULL) {
		w->has_sent_log = true;
		receive_log(c->loop, m);
	} else if (m->kind == FROM_WORKER_UNFETCHED) {
		receive_unfetched(c->loop, w, m->unfetched.id, m->unfetched.cause);
	}
}

static void
prepare(void *cluster, struct worker_conn *w, struct assignment *a)
{
	struct cluster *c = cluster;
	struct error e;

	loop_check(c->loop, locations_prepare(&c->locations, w, a, &e), &e);
}

static void
before_action(void *cluster, const struct sched_action *action)
{
	if (action->kind == ACTION_COMMIT || action->kind == ACTION_DISCARD)
		close_inbox(&((struct cluster *)cluster)->locations, action->attempt);
}

static void
after_action(void *cluster, const struct sched_action *action)
{
	struct cluster *c = cluster;
	struct error e;

	if (action->attempt.phase == PHASE_MAP && c->loop->plan->reducers > 0 &&
	    (action->kind == ACTION_COMMIT || action->kind == ACTION_REVOKE ||
	     action->kind == ACTION_ABANDON))
		loop_check(c->loop, locations_note_change(&c->locations, action->attempt, &e), &e);
}

static void
owns(void *cluster, pid_t pid, bool *is_ours)
{
	const struct cluster *c = cluster;

	*is_ours |= pid == c->server.pid || launcher_owns(&c->launcher, pid);
}

/* Send "bye" and wait for the worker to close, or it may miss that and reconnect. */
static void
dismiss_workers(struct cluster *c)
{
	const struct job_ending *ending = c->loop->ending;
	const bool keep =
	    c->loop->failed &&
	    job_dirs_stay(c->loop->table->dirs, ending->caught != 0 || ending->cut_short);
	const double deadline = machine_time() + PARTING_SECONDS;

	for (size_t i = 0; i < c->workers->count; i++) {
		struct worker_conn *w = c->workers->conns[i];

		if (w->conn != NULL)
			SEND(w, TO_WORKER_BYE, .keep = keep);
		if (w->silent_ticks <= UNRESPONSIVE_TICKS)
			continue;
		worker_hang_up(w);
		if (w->launched_host != NULL)
			w->launched_host->state = LAUNCH_GIVEN_UP;
	}
	for (size_t i = 0; i < c->workers->count; i++) {
		while (c->workers->conns[i]->conn != NULL && machine_time() < deadline)
			event_base_loop(c->loop->base, EVLOOP_ONCE);
		worker_hang_up(c->workers->conns[i]);
	}
}

static void
close_cluster(void *cluster)
{
	struct cluster *c = cluster;

	acceptor_free(c->acceptor);
	dismiss_workers(c);
	server_stop(&c->server);
	launcher_stop(&c->launcher);
	keyring_free(&c->keys);
	hosts_free(&c->hosts);
	close_fd(&c->relayed);
	locations_free(&c->locations);
	free(c->absent_ticks);
	free(c);
}

static void
on_connection(struct connection connection, void *workers)
{
	const struct address from = address_of_socket(connection.fd, true, NULL);

	workers_accept(workers, connection)->from =
	    host_is_loopback(from.text) ? NULL : copy_string(from.text);
}

/* Workers that are launched for this job, by us or by a pool, get a key of its own. */
static int
start_listening(struct cluster *c, struct error *e)
{
	const struct plan *plan = c->loop->plan;
	const char *address = plan->cluster.listen != NULL ? plan->cluster.listen : ":0";
	struct address host = address_host(address);
	int fd;

	if ((plan->cluster.key_file != NULL &&
	     keyring_load(&c->keys, plan->cluster.key_file, e) < 0) ||
	    ((launches_workers(plan) || plan->pool.directory != NULL) &&
	     (secret_generate(&c->launcher.key, e) < 0 ||
	      keyring_add(&c->keys, bytes_of(c->launcher.key.text), e) < 0)) ||
	    (fd = address_listen(address, e)) < 0)
		return -1;
	raise_descriptor_limit();
	c->acceptor = acceptor_new(c->loop->base, fd, &c->keys, on_connection, c->workers);
	address_of_socket(fd, false, &c->port);
	if (strcmp(host.text, "0.0.0.0") == 0 || strcmp(host.text, "::") == 0)
		host.text[0] = '\0';
	c->listening = address_join(host.text, c->port);
	if (c->loop->watch->verbose ||
	    (plan->cluster.key_file != NULL && strcmp(strrchr(address, ':'), ":0") == 0))
		warnx("listening on %s", c->listening.text);
	return 0;
}

static int
write_probe(struct cluster *c, struct error *e)
{
	const struct path path = probe_path(c);

	if (secret_generate(&c->probe, e) < 0)
		return -1;
	return *path.text != '\0' ? write_file(path.text, bytes_of(c->probe.text), e) : 0;
}

/* Let workers upload to the output's store, unless --reuse is to keep their results here. */
static int
offer_store(const struct cluster *c, struct error *e)
{
	const struct task_table *t = c->loop->table;
	struct hex run;

	if (t->homes[last_phase(t)]->results != NULL)
		return 0;
	return secret_generate(&run, e) < 0
	           ? -1
	           : committer_allow_uploads(&t->dirs->committer, t->dirs->job, run.text, e);
}

/* A submitted job's files are in its snapshot already. */
static int
start_server(struct cluster *c, struct error *e)
{
	const struct plan *plan = c->loop->plan;
	const struct job_dirs *dirs = c->loop->table->dirs;
	const struct address host = address_host(c->listening.text);
	struct strings directories = {0};
	int result = secret_generate(&c->secret, e);

	strings_add_all(&directories, &dirs->work.directories);
	if (plan->pool.directory != NULL)
		strings_adopt(&directories, format_string("%s" GIVEN_NAME, plan->pool.directory));
	else if (result == 0)
		result = manifest_make(plan, dirs->watch, job_directory(dirs), &c->manifest, e);
	if (plan->pool.snapshot != NULL)
		snprintf(c->manifest.text, sizeof c->manifest.text, "%s", plan->pool.snapshot);
	if (result == 0)
		result = server_start(&c->server, plan, host.text, dirs->job, c->secret.text,
		                      &directories, e);
	c->locations = (struct map_locations){c->workers, &c->hosts, host, c->server.port};
	strings_free(&directories);
	return result;
}

static int
open_cluster(struct workers *workers, struct splitter *splitter, struct error *e)
{
	struct cluster *c = allocate(1, sizeof *c);
	struct loop *loop = workers->loop;
	struct task_table *t = loop->table;

	*c = (struct cluster){{greet, receive, forget, refuse, prepare, find_lost, before_action,
	                       after_action, .tick = tick, owns, close_cluster},
	                      loop,
	                      workers,
	                      splitter,
	                      .is_gathering = t->dirs->resumed,
	                      .relayed = -1};
	workers_add_source(workers, &c->source);
	splitter->hosts = &c->hosts;
	for (struct attempt_id map = {PHASE_MAP};
	     t->homes[PHASE_MAP]->may_come_back && map.task < t->allocated[PHASE_MAP]; map.task++)
		c->unfound += task_entry(t, map)->offered && !commit_is_intact(t, map);
	/* The server reads this file too, so it has a name. */
	t->pieces_fd = open_file(PATH("%s/" SHARED_PIECES PIECES_ENDING, job_directory(t->dirs)),
	                         O_RDWR | O_CREAT | O_TRUNC, e);
	if (t->pieces_fd < 0 || hosts_open(&c->hosts, loop->plan->cluster.racks, e) < 0 ||
	    start_listening(c, e) < 0 || write_probe(c, e) < 0 || offer_store(c, e) < 0 ||
	    start_server(c, e) < 0 || locations_open(&c->locations, e) < 0)
		return -1;
	if (!launches_workers(loop->plan))
		return 0;
	c->launcher =
	    (struct launcher){loop->plan, loop, c->launcher.key, c->listening, poll_cluster, c};
	return launcher_start(&c->launcher, e);
}

static const struct output_home on_worker = {SEGMENT_ENDING, .is_segment = true,
                                             .may_come_back = true};
/* Another machine delivers all its results as one tree. */
static const struct output_home delivered_part = {NULL};

const struct machines cluster_machines = {&on_worker, &delivered_part, .shuffles = true,
                                          .defers_logs = true, open_cluster};

struct cluster *
cluster_of(const struct workers *workers)
{
	struct slot_source *source = workers->sources;

	while (source != NULL && source->close != close_cluster)
		source = source->next;
	return (struct cluster *)source;
}
