/* remote_worker.c - work for a master on another machine: our own directories, and a server for
 * them. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/lockdir.h"
#include "os/scratch.h"
#include "os/signals.h"
#include "os/tree.h"
#include "segment/segment.h"
#include "ship/localise.h"
#include "ship/shipping.h"
#include "shuffle/tree_transfer.h"
#include "state.h"
#include "task/sweep.h"

enum { LOG_PART = 256 * 1024 };

struct leftovers {
	struct async_conn *master;
	const char *directory;
};

/* A whole segment that an earlier worker left may save a resumed job from running its map again. */
static bool
announce_segment(const char *name, void *context)
{
	const struct leftovers *in = context;
	const char *ending = strstr(name, SEGMENT_ENDING);
	char *path = format_string("%s/%s", in->directory, name);
	struct segment s = segment_at(path);
	struct error ignored;
	struct sort_spec spec;
	const bool is_whole =
	    ending != NULL && segment_inspect(&s, ALL_PARTITIONS, &spec, NULL, &ignored) == 0;

	if (is_whole)
		async_conn_write_line(in->master, "sbx", "have", bytes_between(name, ending),
		                      s.summary.digest);
	segment_free(&s);
	free(path);
	return is_whole || strcmp(name, basename(KEEP_MARK)) == 0;
}

/* A scratch directory that cannot be used is passed over, as long as one can. */
static int
make_directories_here(struct worker *w, struct error *e)
{
	struct remote_worker *p = &w->remote;
	const struct strings *scratch = &w->own->plan.resources.scratch;
	struct leftovers in = {w->master};
	char *shipped;
	int result = 0;

	for (size_t i = 0; i < scratch->count; i++) {
		sweep(scratch->items[i], p->output, w->job);
		if (work_dirs_wants(scratch, i) &&
		    work_dirs_add(&p->place, scratch->items[i], w->job, CLAIM_ANY,
		                  p->keeps ? p->output : NULL, e) > 0) {
			in.directory = p->place.directories.items[p->place.directories.count - 1];
			lockdir_clear(in.directory, announce_segment, &in);
		}
	}
	if (p->place.directories.count == 0)
		return -1;
	shipped = shipped_path(p->place.directories.items[0]);
	if (mkdir(shipped, 0700) < 0)
		result = fail_errno(e, "%s", SHOW(shipped));
	free(shipped);
	return result;
}

static void
become_ready(struct worker *w)
{
	struct plan here = plan_new();
	struct watch watch = {0};
	struct error e;

	if (localise_job(&w->plan, &w->watch, &w->remote.place.directories, &here, &watch, &e) <
	        0 ||
	    check_shipped_programs(&here, &watch, here.resources.scratch.items[0], &e) < 0)
		worker_give_up(w, &e);
	else
		async_conn_write_line(w->master, "suu", "ready", (uint64_t)w->remote.server.port,
		                      (uint64_t)w->remote.is_shared);
	plan_free(&w->plan);
	watch_free(&w->watch);
	w->plan = here;
	w->watch = watch;
}

/* In a process of its own, so that heartbeats go on. */
static int
start_preparer(struct worker *w, const char *manifest, struct error *e)
{
	struct remote_worker *p = &w->remote;
	const pid_t worker = getpid();
	int stats_fd, result = 0;

	if ((p->stats = task_stats_create(&stats_fd, e)) == NULL)
		return -1;
	close(stats_fd);
	if ((p->preparer = fork()) == 0) {
		char *scratch = parent_directory(p->place.directories.items[0]);
		struct cache cache = cache_open(scratch, w->own->plan.cluster.cache_size,
		                                &p->credentials, p->master.text);

		end_with_parent(SIGKILL);
		if (getppid() == worker &&
		    (result = localise(&cache, manifest, p->place.directories.items[0], e)) < 0)
			task_stats_fail(p->stats, e);
		cache_close(&cache);
		_exit(result < 0);
	}
	return p->preparer < 0 ? fail_errno(e, "cannot start a process") : 0;
}

static bool
file_holds(const char *path, const char *text)
{
	struct buffer content = {0};
	struct error ignored;
	const bool holds = *path != '\0' && read_file(path, &content, &ignored) == 0 &&
	                   bytes_equal(buffer_bytes(&content), bytes_of(text));

	buffer_free(&content);
	return holds;
}

/* Others reach us where we reach the master from, or on any address if that is its own machine. */
static int
start_server(struct worker *w, const char *secret, bool master_is_wide, struct error *e)
{
	const struct address here = address_of_socket(async_conn_fd(w->master), false, NULL);
	struct plan settings = w->own->plan;

	settings.faults.worker_timeout = w->plan.faults.worker_timeout;
	return server_start(&w->remote.server, &settings,
	                    master_is_wide && host_is_loopback(here.text) ? "" : here.text, w->job,
	                    secret, &w->remote.place.directories, e);
}

int
remote_worker_open(struct worker *w, struct tsv_line *line, struct error *e)
{
	struct remote_worker *p = &w->remote;
	const char *secret = tsv_take(line);
	const uint64_t port = tsv_take_number(line, UINT16_MAX);
	const bool is_wide = tsv_take_number(line, 1), keeps = tsv_take_number(line, 1);
	const char *output = tsv_take(line), *manifest = tsv_take(line), *probe = tsv_take(line);
	const char *probe_text = tsv_take(line);

	if (line->bad || w->dialled == NULL || p->output != NULL || w->job == NULL ||
	    !is_job_id(w->job))
		return fail(e, FAULT_DATA, "\"cluster\" is malformed or out of turn");
	*p = (struct remote_worker){.master = address_join(w->dialled, port),
	                            .output = copy_string(output),
	                            .is_shared = file_holds(probe, probe_text),
	                            .keeps = keeps};
	socket_tune(async_conn_fd(w->master), w->plan.faults.worker_timeout);
	if (make_directories_here(w, e) < 0 || start_server(w, secret, is_wide, e) < 0) {
		worker_give_up(w, e);
		return 0;
	}
	w->key = format_string("%s" JOB_KEY_NAME, p->place.directories.items[0]);
	w->is_compiled = true;
	p->credentials = (struct credentials){w->key, w->job, w->plan.faults.worker_timeout};
	if (*manifest == '\0')
		become_ready(w);
	else if (start_preparer(w, manifest, e) < 0)
		worker_give_up(w, e);
	return 0;
}

bool
remote_worker_owns(const struct remote_worker *p, pid_t pid)
{
	return pid == p->server.pid || pid == p->preparer || pid == p->splitter;
}

void
remote_worker_reap(struct worker *w)
{
	struct remote_worker *p = &w->remote;
	struct error e;

	if (server_watch(&p->server, &e) < 0)
		worker_give_up(w, &e);
	if (p->preparer > 0 && child_has_ended(p->preparer)) {
		if (stage_await(p->preparer, p->stats, "the fetching of the job's files", &e) < 0)
			worker_give_up(w, &e);
		else
			become_ready(w);
		task_stats_destroy(p->stats);
		p->stats = NULL;
		p->preparer = 0;
	}
}

static int
deliver(const struct attempt *a, struct error *e)
{
	struct remote_worker *p = a->context;
	struct peer master = peer_new(&p->credentials);
	int answer = peer_open(&master, p->master.text, e);

	master.conn.stats = a->stats;
	if (answer == 0) {
		peer_ask(&master, "results", "su", attempt_name(a->assignment.id).text,
		         (uint64_t)results_must_last(a->plan));
		answer = peer_answer(&master, e);
	}
	if (answer == ANSWER_OK) {
		const int sent = tree_transfer_send(&master.conn, a->assignment.results, e);
		struct error refusal;

		/* The master takes as long as its disk does, and may have said why it stopped us.
		 */
		master.conn.seconds = sent < 0 ? 1 : 0;
		a->stats->step = STEP_DELIVER;
		answer = peer_answer(&master, &refusal);
		if (answer != ANSWER_OK && (sent == 0 || answer == ANSWER_REFUSED))
			*e = refusal;
	}
	peer_close(&master);
	return answer == ANSWER_OK ? 0 : fail_at(e, "cannot give the results to the master");
}

void
remote_worker_relocate(struct worker *w, struct attempt *a, struct strings *paths)
{
	const struct strings *directories = &w->remote.place.directories;
	struct assignment *given = &a->assignment;
	const size_t turn = next_with_room(directories, w->remote.turn++, 2 * given->size);
	const bool is_result = starts_with(given->output, given->results);
	char *work = format_string("%s/%s", directories->items[turn], attempt_name(given->id).text);

	strings_adopt(paths, work);
	given->work = work;
	a->is_apart = true;
	if (given->direct)
		return;
	strings_adopt(paths, format_string("%s" RESULTS_ENDING, work));
	given->results = paths->items[paths->count - 1];
	strings_adopt(paths, is_result ? format_string("%s" OUTPUT_NAME, given->results)
	                               : format_string("%s" SEGMENT_ENDING, work));
	given->output = paths->items[paths->count - 1];
	given->unsynced = true;
	a->deliver = deliver;
	a->context = &w->remote;
}

static void
add_log(const struct slot *s, const char *ending, struct buffer *to)
{
	char *path = format_string("%s%s", s->work, ending);
	struct buffer text = {0};
	struct error ignored;

	if (read_file(path, &text, &ignored) == 0)
		for (size_t at = text.size - MIN(text.size, 2 * MIB); at < text.size;
		     at += LOG_PART)
			tsv_add(to, "sssb", "log", attempt_name(s->id).text, ending,
			        bytes_head(bytes_after(buffer_bytes(&text), at), LOG_PART));
	buffer_free(&text);
	free(path);
}

static void
remove_work(const struct slot *s, const char *ending)
{
	char *path = format_string("%s%s", s->work, ending);

	tree_remove(path);
	free(path);
}

void
remote_worker_report(const struct slot *s, bool done, struct buffer *to)
{
	static const char *const spent[] = {LOG_ENDING, DEBUG_ENDING, RESULTS_ENDING,
	                                    PIECES_ENDING};

	add_log(s, LOG_ENDING, to);
	add_log(s, DEBUG_ENDING, to);
	for (size_t i = 0; i < LENGTH(spent); i++)
		remove_work(s, spent[i]);
	if (!done)
		remove_work(s, SEGMENT_ENDING);
}

void
remote_worker_close(struct worker *w)
{
	struct remote_worker *p = &w->remote;

	/* Its children have been reaped with the rest. */
	p->server.pid = 0;
	server_stop(&p->server);
	async_conn_free(p->pieces);
	task_stats_destroy(p->stats);
	keyring_free(&p->credentials.keys);
	work_dirs_close(&p->place, p->keeps);
	for (size_t i = 0;
	     p->output != NULL && !p->keeps && i < w->own->plan.resources.scratch.count; i++)
		sweep(w->own->plan.resources.scratch.items[i], p->output, NULL);
	free(p->output);
}
