/* remote_worker.c - work for a master on another machine, in directories that we make and serve. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "job.h"
#include "os/lockdir.h"
#include "os/scratch.h"
#include "os/tree.h"
#include "output/attempt_upload.h"
#include "output/output.h"
#include "segment/segment.h"
#include "ship/caller.h"
#include "ship/environment.h"
#include "ship/localise.h"
#include "ship/placeholders.h"
#include "shuffle/tree_transfer.h"
#include "task/server.h"
#include "task/sweep.h"

enum { LOG_PART = 256 * 1024 };

struct remote_worker {
	struct worker_job job;
	struct work_dirs dirs;
	size_t turn; /* among those */
	struct server server;
	struct address master_server;
	struct credentials credentials;
	char *output;       /* the job's, to know what was kept for it; NULL until "cluster" */
	bool shares_output; /* the master's staging directory is here too */
	bool keeps;         /* the job may be resumed */
	pid_t localiser;    /* it fetches the job's files */
	struct task_stats *localiser_stats;
	struct local_input input;
	char *store_probe; /* NULL unless files are to go straight to the store */
	struct upload_target store;
	struct strings variables; /* the caller's */
	struct strings names;     /* in the caller's directory */
	uint64_t acknowledged;    /* how much of what we have sent, at the last tick */

	/* What we had before we took the caller's, for the next job. */
	struct strings own_variables;
	int own_directory; /* -1 until then */
	mode_t own_umask;
};

static const char *
first_directory(const struct remote_worker *w)
{
	return w->dirs.directories.items[0];
}

/* A whole segment that an earlier worker left may save a resumed job from running its map again. */
static bool
announce_segment(const char *name, void *worker)
{
	const struct remote_worker *w = worker;
	const struct strings *directories = &w->dirs.directories;
	struct segment s =
	    segment_at(PATH("%s/%s", directories->items[directories->count - 1], name));
	struct attempt_id id;
	struct sort_spec spec;
	const bool is_whole = parse_segment_name(name, &id) &&
	                      segment_inspect(&s, ALL_PARTITIONS, &spec, NULL, IGNORED) == 0;

	if (is_whole)
		MASTER_SEND(w->job.master, FROM_WORKER_HAVE, .have = {id, s.summary.digest});
	segment_free(&s);
	return is_whole || strcmp(name, basename(KEEP_MARK)) == 0;
}

/* A scratch directory that cannot be used is passed over, as long as one can. */
static int
make_work_dirs(struct remote_worker *w, struct error *e)
{
	const struct strings *scratch = &w->job.master->machine->resources.scratch,
	                     *made = &w->dirs.directories;

	for (size_t i = 0; i < scratch->count; i++) {
		sweep(scratch->items[i], w->output, w->job.id, NULL);
		if (work_dirs_wants(scratch, i) &&
		    work_dirs_add(&w->dirs, scratch->items[i], w->job.id, WORK_DIR_NUMBERED,
		                  w->keeps ? w->output : NULL, e) > 0)
			lockdir_clear(made->items[made->count - 1], announce_segment, w);
	}
	if (made->count == 0)
		return -1;

	const struct path shipped = format_path("%s" SHIPPED_NAME, first_directory(w));

	return mkdir(shipped.text, 0700) < 0 ? fail_errno(e, "%s", SHOW(shipped.text)) : 0;
}

static int
enter_callers_directory(const struct plan *plan, struct error *e)
{
	return caller_is_here(plan) && chdir(plan->caller.directory) < 0
	           ? fail_errno(e, "%s", SHOW(plan->caller.directory))
	           : 0;
}

/* Attempts inherit these from us, as they would from a master on its own machine. */
static int
adopt_callers_environment(struct remote_worker *w, struct error *e)
{
	const struct plan *plan = &w->job.plan;

	if ((w->own_directory = open_file(".", O_PATH | O_DIRECTORY, IGNORED)) < 0 &&
	    (w->own_directory = open_file("/", O_PATH | O_DIRECTORY, e)) < 0)
		return -1;
	w->own_variables = environment_adopt(plan, &w->variables);
	/* Slurm passes on the caller's credentials. Under --wrap the stage programs need them. */
	if (plan->cluster.slurm && w->job.watch.wrap == NULL)
		environment_withhold_credentials(plan);
	w->own_umask = umask((mode_t)plan->caller.umask & (S_IRWXG | S_IRWXO));
	return enter_callers_directory(plan, e);
}

static void
restore_own_environment(struct remote_worker *w)
{
	if (w->own_directory >= 0) {
		environment_replace(&w->own_variables);
		umask(w->own_umask);
		if (fchdir(w->own_directory) < 0)
			warn("cannot return to the working directory");
	}
	close_fd(&w->own_directory);
	strings_free(&w->own_variables);
	strings_free(&w->variables);
}

/* The paths of this host's own input start from our own directory. */
static int
split_own_input(struct remote_worker *w, struct bytes words, struct error *e)
{
	if (fchdir(w->own_directory) < 0)
		return fail_errno(e, "cannot return to the working directory");
	local_input_split(&w->input, first_directory(w), words);
	return enter_callers_directory(&w->job.plan, e);
}

static int
become_ready(struct remote_worker *w, struct error *e)
{
	struct worker_job *j = &w->job;
	struct plan here = plan_new();
	struct watch watch = {0};
	const int result =
	    adopt_callers_environment(w, e) < 0
	        ? -1
	        : localise_job(&j->plan, &j->watch, &w->dirs.directories, &here, &watch, e);

	plan_free(&j->plan);
	watch_free(&j->watch);
	j->plan = here;
	j->watch = watch;
	if (result < 0 || check_shipped_programs(&here, &watch, first_directory(w), e) < 0)
		return -1;
	worker_job_set_ready(j, true);
	MASTER_SEND(j->master, FROM_WORKER_READY, .ready = {w->server.port, w->shares_output});
	return 0;
}

/* In a process of its own, so that heartbeats go on. */
static int
start_localiser(struct remote_worker *w, const char *manifest, struct error *e)
{
	int stats_fd, result = 0;

	if ((w->localiser_stats = task_stats_create(&stats_fd, e)) == NULL)
		return -1;
	close(stats_fd);
	if ((w->localiser = child_fork_tied(e)) == 0) {
		char *scratch = parent_directory(first_directory(w));
		struct cache cache = cache_open(scratch, w->job.master->machine->cluster.cache_size,
		                                &w->credentials, w->master_server.text);

		if ((result = localise(&cache, &w->job.plan, manifest, first_directory(w), e)) < 0)
			task_stats_fail(w->localiser_stats, e);
		cache_close(&cache);
		_exit(result < 0);
	}
	return MIN(w->localiser, 0);
}

static bool
file_holds(const char *path, const char *text)
{
	struct buffer content = {0};
	const bool holds = *path != '\0' && read_file(path, &content, IGNORED) == 0 &&
	                   bytes_equal(buffer_bytes(&content), bytes_of(text));

	buffer_free(&content);
	return holds;
}

/* Others reach us where we reach the master from, or on any address if that is its own machine. */
static int
start_server(struct remote_worker *w, const struct cluster_setup *setup, struct error *e)
{
	const struct master_conn *master = w->job.master;
	const struct address here =
	    address_of_socket(async_conn_connection(master->conn).fd, false, NULL);
	struct plan settings = *master->machine;

	settings.faults.worker_timeout = w->job.plan.faults.worker_timeout;
	return server_start(&w->server, &settings,
	                    setup->is_wide && host_is_loopback(here.text) ? "" : here.text,
	                    w->job.id, setup->key, &w->dirs.directories, e);
}

static int
join_cluster(struct remote_worker *w, const struct cluster_setup *setup, struct error *e)
{
	const double timeout = w->job.plan.faults.worker_timeout;

	w->master_server = address_join(w->job.master->dialled, setup->port);
	w->output = copy_string(setup->output);
	w->shares_output = file_holds(setup->probe, setup->probe_text);
	w->keeps = setup->keeps;
	/* About ten heartbeats to a timeout are enough, and each costs the master a wake-up. */
	w->job.master->quiet_ticks_most =
	    (uint32_t)(timeout > 0 ? MIN(timeout, QUIET_TICKS_MOST) : QUIET_TICKS_MOST);
	socket_tune(async_conn_connection(w->job.master->conn).fd, timeout);
	if (make_work_dirs(w, e) < 0 ||
	    save_caller_names(&w->job.plan, &w->names, first_directory(w), e) < 0 ||
	    start_server(w, setup, e) < 0)
		return -1;
	w->job.key = format_path("%s" JOB_KEY_NAME, first_directory(w));
	w->credentials = (struct credentials){w->job.key.text, w->job.id, timeout};
	return *setup->manifest == '\0' ? become_ready(w, e)
	                                : start_localiser(w, setup->manifest, e);
}

/*
 * Only the master needs a way to the store, so it takes the files that we cannot put there. It also
 * takes all of a map that --reuse is to keep.
 */
static int
upload_files(struct remote_worker *w, const struct attempt *a, struct error *e)
{
	const struct assignment *given = &a->assignment;
	const struct plan *plan = a->job->plan;

	if (w->store_probe == NULL || (given->id.phase == PHASE_MAP && plan->output.reuse != NULL))
		return 0;

	const bool makes_parts = given->id.phase == PHASE_REDUCE || plan->reducers == 0;
	char *part = part_path("", given->id.task, plan->output.compression);
	const struct name name = attempt_name(given->id);
	const struct path side_files = format_path("%s" SIDE_FILES, given->results),
	                  key_files = format_path("%s" KEY_FILES_ENDING, side_files.text);
	const struct attempt_files files = {name.text,
	                                    given->id.number,
	                                    first_partition(given),
	                                    makes_parts ? partition_count(given) : 0,
	                                    given->output,
	                                    part + 1,
	                                    side_files.text,
	                                    key_files.text,
	                                    given->results};
	int result;

	a->stats->step = STEP_DELIVER;
	w->store.joins_files =
	    plan->output.file != NULL || (plan->output.by_key && plan->reducers == 0);
	if ((result = attempt_upload(&w->store, &files, e)) > 0)
		warnx("warning: %s cannot write to %s, so its part goes through the master: %s",
		      SHOW(w->job.master->name), SHOW(w->output), e->text);
	free(part);
	return MIN(result, 0);
}

static int
send_results(const struct attempt *a, struct error *e)
{
	struct remote_worker *w = a->job->context;
	const struct name name = attempt_name(a->assignment.id);
	struct peer master = peer_new(&w->credentials);
	int answer = peer_open(&master, w->master_server.text, e);

	master.conn.stats = a->stats;
	if (answer == 0) {
		peer_request(&master,
		             (struct data_request){DATA_RESULTS, .id = name.text,
		                                   .durable = results_must_last(a->job->plan)});
		answer = peer_answer(&master, e);
	}
	if (answer == ANSWER_OK) {
		const int sent = tree_transfer_send(&master.conn, a->assignment.results, e);
		struct error refusal;

		/* The master takes as long as its disk does, and may have said why it refused. */
		master.conn.seconds = sent < 0 ? 1 : 0;
		a->stats->step = STEP_DELIVER;
		answer = peer_answer(&master, &refusal);
		if (answer != ANSWER_OK && (sent == 0 || answer == ANSWER_REFUSED))
			*e = refusal;
	}
	peer_close(&master);
	return answer == ANSWER_OK ? 0 : fail_at(e, "cannot give the results to the master");
}

static int
deliver(const struct attempt *a, struct error *e)
{
	return upload_files(a->job->context, a, e) < 0 ? -1 : send_results(a, e);
}

/* Give the attempt paths on this machine, unless it can write at the master's. */
static int
run_here(struct remote_worker *w, struct to_worker m, struct error *e)
{
	const struct strings *directories = &w->dirs.directories;
	struct assignment *a = &m.run;
	const size_t turn = next_with_room(directories, w->turn++, 2 * a->size);
	const struct path work = format_path("%s/%s", directories->items[turn],
	                                     attempt_name(a->id).text),
	                  results = format_path("%s" RESULTS_ENDING, work.text),
	                  output = starts_with(a->output, a->results)
	                               ? format_path("%s" OUTPUT_NAME, results.text)
	                               : format_path("%s" SEGMENT_ENDING, work.text);

	a->work = work.text;
	if (!a->direct) {
		a->results = results.text;
		a->output = output.text;
		a->unsynced = true;
	}
	return worker_job_receive(&w->job, &m, e);
}

/* Let other workers read the task whose pieces have just come. The server may be reading a copy. */
static int
offer_task(struct remote_worker *w, struct attempt_id id, struct error *e)
{
	const int result =
	    replace_file(PATH("%s/%s" PIECES_ENDING, first_directory(w), task_name(id).text),
	                 buffer_bytes(&w->job.pieces), e);

	buffer_free(&w->job.pieces);
	return result;
}

static int
receive(struct worker_role *self, const struct to_worker *m, struct error *e)
{
	struct remote_worker *w = (struct remote_worker *)self;

	if (m->kind == TO_WORKER_CLUSTER && w->output == NULL && is_job_id(w->job.id)) {
		if (join_cluster(w, &m->cluster, e) < 0)
			master_conn_give_up(w->job.master, e);
	} else if (m->kind == TO_WORKER_UPLOAD && w->output != NULL && w->store_probe == NULL) {
		w->store_probe = copy_string(m->probe);
		w->store =
		    (struct upload_target){w->store_probe, &w->job.plan.commands.rules.settings};
	} else if (m->kind == TO_WORKER_SPLIT && w->job.is_ready && w->input.pieces == NULL) {
		return split_own_input(w, m->words, e);
	} else if (m->kind == TO_WORKER_VARIABLE && w->output == NULL) {
		strings_add(&w->variables, m->variable);
	} else if (m->kind == TO_WORKER_NAME && w->output == NULL) {
		strings_add(&w->names, m->name);
	} else if (m->kind == TO_WORKER_OFFER && w->job.is_ready) {
		return offer_task(w, m->attempt, e);
	} else if (m->kind == TO_WORKER_RUN && w->job.is_ready) {
		return run_here(w, *m, e);
	} else if (m->kind == TO_WORKER_BYE) {
		w->keeps &= m->keep;
	} else {
		return worker_job_receive(&w->job, m, e);
	}
	return 0;
}

static void
reap(struct worker_role *self)
{
	struct remote_worker *w = (struct remote_worker *)self;
	struct error e;

	if (server_watch(&w->server, &e) < 0)
		master_conn_give_up(w->job.master, &e);
	if (!child_has_ended(w->localiser))
		return;
	if (stage_await(w->localiser, w->localiser_stats, "the fetching of the job's files", &e) <
	        0 ||
	    become_ready(w, &e) < 0)
		master_conn_give_up(w->job.master, &e);
	w->localiser = 0;
}

static void
tick(struct worker_role *self)
{
	struct remote_worker *w = (struct remote_worker *)self;
	const uint64_t acknowledged =
	    socket_acknowledged(async_conn_connection(w->job.master->conn).fd);

	if (acknowledged != w->acknowledged || acknowledged == 0)
		slots_renew(&w->job.slots);
	w->acknowledged = acknowledged;
	worker_job_tick(self);
	local_input_throttle(&w->input);
}

static void
send_log(struct master_conn *master, const struct assignment *a, const char *ending)
{
	struct buffer text = {0};

	if (read_file(PATH("%s%s", a->work, ending), &text, IGNORED) == 0)
		for (size_t at = text.size - MIN(text.size, 2 * MIB); at < text.size;
		     at += LOG_PART)
			MASTER_SEND(
			    master, FROM_WORKER_LOG,
			    .log = {a->id, ending,
			            bytes_head(bytes_after(buffer_bytes(&text), at), LOG_PART)});
	buffer_free(&text);
}

/* The master gets the logs, and only the segment of an attempt that is done stays here. */
static void
on_attempt_end(const struct assignment *a, bool is_done, void *master)
{
	static const char *const endings[] = {SEGMENT_ENDING, LOG_ENDING, DEBUG_ENDING,
	                                      RESULTS_ENDING, PIECES_ENDING};

	send_log(master, a, LOG_ENDING);
	send_log(master, a, DEBUG_ENDING);
	for (size_t i = is_done; i < LENGTH(endings); i++)
		tree_remove(PATH("%s%s", a->work, endings[i]));
}

static void
close_worker(struct worker_role *self)
{
	struct remote_worker *w = (struct remote_worker *)self;
	const struct strings *scratch = &w->job.master->machine->resources.scratch;

	worker_job_close(self);
	server_stop(&w->server);
	end_children(NULL, NULL);
	local_input_close(&w->input);
	task_stats_destroy(w->localiser_stats);
	restore_own_environment(w);
	keyring_free(&w->credentials.keys);
	work_dirs_close(&w->dirs, w->keeps);
	for (size_t i = 0; w->output != NULL && !w->keeps && i < scratch->count; i++)
		sweep(scratch->items[i], w->output, NULL, NULL);
	strings_free(&w->names);
	free(w->output);
	free(w->store_probe);
}

struct worker_role *
remote_worker_new(struct master_conn *master, const char *job)
{
	struct remote_worker *w = allocate(1, sizeof *w);

	worker_job_init(&w->job, (struct worker_role){receive, reap, tick, close_worker}, master,
	                job);
	w->job.runners.is_remote = true;
	w->job.runners.deliver = deliver;
	w->job.runners.context = w;
	w->job.slots.on_end = on_attempt_end;
	w->input.master = master;
	w->own_directory = -1;
	return &w->job.role;
}
