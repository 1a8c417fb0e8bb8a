#include "splitter.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/program.h"
#include "mr-master/reuse/renames.h"
#include "os/scratch.h"
#include "os/tree.h"
#include "plan/own_paths.h"
#include "plan/sizing.h"
#include "sort/budget.h"
#include "store/store.h"
#include "task/pipeline.h"

void
splitter_arguments(const struct plan *plan, uint64_t slots, const char *spool, const char *spared,
                   struct strings *argv)
{
	const struct split_sizes sizes = split_sizes(plan, slots);

	add_program(argv, "mr-split");
	if (sizes.even > 0) {
		add_number(argv, "--even", sizes.even);
		add_size(argv, "-s", sizes.size);
	}
	if (sizes.alone)
		strings_add(argv, "--alone");
	if (spared != NULL)
		add_option(argv, "--spare", spared);
	if (spool != NULL) {
		add_option(argv, "--spool", spool);
		add_option(argv, "-T", spool);
		add_size(argv, "-S", splitter_memory(plan));
	}
	plan_arguments(plan, SPLIT, argv);
}

static int
flush(struct splitter *s, struct error *e)
{
	char *path = task_table_pieces_path(s->table, s->table->tasks[PHASE_MAP]);
	int result = -1;

	if (s->fd >= 0 || (s->fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, e)) >= 0)
		result = write_fully(s->fd, path, buffer_bytes(&s->waiting), e);
	s->waiting.size = 0;
	free(path);
	return result;
}

static int
end_task(struct splitter *s, struct error *e)
{
	struct task_table *l = s->table;

	if (s->waiting.size == 0 && s->fd < 0)
		return 0;
	if (flush(s, e) < 0)
		return -1;
	close_fd(&s->fd);
	task_entry(l, (struct attempt_id){PHASE_MAP, l->tasks[PHASE_MAP]++})->fingerprint =
	    s->fingerprint;
	s->fingerprint = l->seeds[PHASE_MAP];
	s->notify(s->context);
	return 0;
}

static int
add_piece(struct tsv_line *line, void *splitter, struct error *e)
{
	struct splitter *s = splitter;
	struct task_entry *entry;
	struct piece p;

	if (!piece_read(line, &p))
		return fail(e, FAULT_SYSTEM, "mr-split printed a malformed piece");
	if (p.task != s->table->tasks[PHASE_MAP] && end_task(s, e) < 0)
		return -1;
	entry = task_entry(s->table, (struct attempt_id){PHASE_MAP, s->table->tasks[PHASE_MAP]});

	if (s->columns.size == 0)
		buffer_set(&s->columns, p.columns);
	if (p.columns.size > 0)
		p.columns = buffer_bytes(&s->columns);
	if (is_clustered(s->table->plan) && (p.host != NULL || p.identity.inode == 0))
		entry->host = p.host != NULL ? host_number(s->hosts, p.host) : OWN_HOST;
	entry->size += p.length;
	entry->packed |= p.kind != PIECE_TEXT;
	s->total_size += piece_unpacked_size(&p);
	s->fingerprint = piece_fingerprint(&p, s->fingerprint);
	if (!may_be_renamed(s->table->plan, &p))
		s->fingerprint = piece_name_fingerprint(&p, s->fingerprint);
	piece_write(&p, &s->waiting);
	if (p.ends_task)
		return end_task(s, e);
	return s->waiting.size >= CHUNK_SIZE ? flush(s, e) : 0;
}

/* The allocated HOST of an input that is HOST:PATH, or NULL. */
static char *
host_of(const struct plan *plan, size_t input)
{
	const char *path = plan->input.paths[input].path;
	const size_t prefix = store_prefix(path);

	if (!is_clustered(plan) || plan->input.paths[input].is_list || prefix == 0 ||
	    path[prefix - 1] != ':' || access(path, F_OK) == 0 || store_holds(path))
		return NULL;
	return format_string("%.*s", (int)prefix - 1, path);
}

/* NULL is a host like any other here. */
static bool
is_on(const struct plan *plan, size_t input, const char *host)
{
	char *its = host_of(plan, input);
	const bool same = its != NULL && host != NULL ? strcmp(its, host) == 0 : its == host;

	free(its);
	return same;
}

void
splitter_own_files(const struct plan *plan, const struct watch *watch, struct strings *argv)
{
	struct strings own = {0};

	add_own_paths(plan, watch, &own);
	for (size_t i = 0; i < own.count; i++)
		add_option(argv, "--own-file", own.items[i]);
	strings_free(&own);
}

static void
add_run_arguments(const struct splitter *s, bool is_here, struct strings *argv)
{
	const struct job_dirs *dirs = s->table->dirs;
	const struct plan *plan = dirs->plan;
	char *host = plan->input.count > 0 ? host_of(plan, s->first_input) : NULL;

	splitter_arguments(plan, s->slots, is_here ? dirs->work.directories.items[0] : NULL,
	                   is_here && dirs->committer.replaces ? dirs->committer.output : NULL,
	                   argv);
	add_number(argv, "--most-tasks", tasks_within(plan->resources.memory));
	if (is_here)
		splitter_own_files(plan, s->table->watch, argv);
	for (size_t i = 1; is_here && i < dirs->work.directories.count; i++) {
		add_option(argv, "--spool", dirs->work.directories.items[i]);
		add_option(argv, "-T", dirs->work.directories.items[i]);
	}
	if (host != NULL)
		add_option(argv, "--host", host);
	if (s->input_end - s->first_input < plan->input.count) {
		add_number(argv, "--first-input", s->first_input);
		add_number(argv, "--input-end", s->input_end);
		add_number(argv, "--first-task", s->table->tasks[PHASE_MAP]);
	}
	free(host);
}

static line_handler on_line;

static int
start_run(struct splitter *s, struct error *e)
{
	const struct plan *plan = s->table->plan;
	char *host = (s->first_input = s->input_end) < plan->input.count
	                 ? host_of(plan, s->first_input)
	                 : NULL;
	struct strings argv = {0};
	int output;

	while (s->input_end < plan->input.count && is_on(plan, s->input_end, host))
		s->input_end++;
	s->host = host != NULL ? host_number(s->hosts, host) : OWN_HOST;
	free(host);
	if (s->host != OWN_HOST)
		return 0;
	s->host = 0;
	add_run_arguments(s, true, &argv);
	if ((s->pid = stage_start_limited(&argv, s->task_limit, &s->stats, &output, e)) > 0)
		s->pieces =
		    async_conn_new(s->base, (struct connection){output}, MESSAGE_MOST, on_line, s);
	strings_free(&argv);
	return s->pid > 0 ? 0 : -1;
}

static void
close_run(struct splitter *s)
{
	child_end(&s->pid);
	async_conn_free(s->pieces);
	task_stats_destroy(s->stats);
	close_fd(&s->relayed);
	s->pieces = NULL;
	s->stats = NULL;
	s->host = 0;
}

/* Takes how the run went. */
static void
end_run(struct splitter *s, int result)
{
	const bool is_last = s->input_end == s->table->plan->input.count;

	close_run(s);
	if (result == 0 && (result = end_task(s, &s->error)) == 0 && !is_last)
		result = start_run(s, &s->error);
	s->result = result;
	if ((s->ended = is_last || result < 0))
		s->notify(s->context);
}

static void
on_line(struct tsv_line *line, void *splitter)
{
	struct splitter *s = splitter;
	const pid_t pid = s->pid;

	if (line == NULL) {
		s->pid = 0;
		end_run(s, stage_await(pid, s->stats, "mr-split", &s->error));
	} else if (add_piece(line, s, &s->error) < 0) {
		end_run(s, -1);
	}
}

int
splitter_start(struct splitter *s, struct error *e)
{
	s->fd = s->relayed = -1;
	s->fingerprint = s->table->seeds[PHASE_MAP];
	s->has_started = true;
	return start_run(s, e);
}

int
splitter_ask(struct splitter *s, struct buffer *to, struct error *e)
{
	struct strings argv = {0};

	close_fd(&s->relayed);
	if ((s->relayed = open_nameless(s->table->dirs->work.directories.items[0], e)) < 0)
		return -1;
	add_run_arguments(s, false, &argv);
	for (size_t i = 0; i < argv.count; i++)
		tsv_add(to, i + 1 < argv.count ? "s+" : "s", i == 0 ? "split" : argv.items[i]);
	strings_free(&argv);
	return 0;
}

int
splitter_relay(struct splitter *s, const char *piece, struct error *e)
{
	return dprintf(s->relayed, "%s\n", piece) < 0
	           ? fail_errno(e, "a scratch file: cannot write")
	           : 0;
}

void
splitter_end_relay(struct splitter *s)
{
	char *path = format_string("/proc/self/fd/%d", s->relayed);

	end_run(s, read_lines(path, add_piece, s, &s->error));
	free(path);
}

int
splitter_check_reducers(const struct task_table *l, struct error *e)
{
	const uint32_t count = l->tasks[PHASE_REDUCE];

	if (count <= tasks_within(l->plan->resources.memory))
		return 0;
	return fail(e, FAULT_DATA,
	            "there is no memory for %" PRIu32 " reduce tasks: give -S %" PRIu64
	            "M, or a smaller -R",
	            count, mebibytes_for_tasks(count));
}

void
splitter_stop(struct splitter *s)
{
	if (!s->has_started)
		return;
	close_run(s);
	close_fd(&s->fd);
	buffer_free(&s->waiting);
	buffer_free(&s->columns);
}

void
splitter_limit(struct splitter *s, uint32_t tasks)
{
	s->task_limit = tasks;
	if (s->stats != NULL)
		task_stats_limit_tasks(s->stats, tasks);
}

void
splitter_release(const struct splitter *s, uint32_t task)
{
	const struct strings *directories = &s->table->dirs->work.directories;

	for (size_t i = 0; i < directories->count; i++) {
		char *path = format_string(SPOOL_PATH, directories->items[i], (uint64_t)task);

		unlink(path);
		free(path);
	}
}

struct visiting {
	piece_visitor *visit;
	void *context;
};

static int
visit_line(struct tsv_line *line, void *visiting, struct error *e)
{
	const struct visiting *v = visiting;
	struct piece p;

	(void)e;
	if (piece_read(line, &p))
		v->visit(&p, v->context);
	return 0;
}

int
visit_pieces(const struct task_table *l, uint32_t task, piece_visitor *visit, void *context,
             struct error *e)
{
	char *path = task_table_pieces_path(l, task);
	int result = read_lines(path, visit_line, &(struct visiting){visit, context}, e);

	free(path);
	return result;
}
