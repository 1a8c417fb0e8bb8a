#include "task/attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/move_tree.h"
#include "os/shell.h"
#include "os/signals.h"
#include "os/tree.h"
#include "ship/shipping.h"
#include "task/attempt_trace.h"
#include "task/tracing.h"

struct guard {
	const struct attempt *attempt;
	struct strings settings;
	char *temporary, *side_files;
	char *directory; /* NULL unless files are shipped */
	pid_t children[2];
	const char *names[2];
	size_t count;
	time_t started;
	const struct pipeline *pipeline;
	struct tracer tracer;
};

static char *
work_path(const struct attempt *a, const char *ending)
{
	return format_string("%s%s", a->assignment.work, ending);
}

void
attempt_settings(const struct attempt *a, struct strings *settings)
{
	const struct assignment *assigned = &a->assignment;

	strings_adopt(settings, format_string("TMPDIR=%s" TEMPORARY_ENDING, assigned->work));
	strings_adopt(settings, format_string("MR_JOB=%s", a->job));
	strings_adopt(settings, format_string("MR_TASK=%s", task_name(assigned->id).text));
	strings_adopt(settings, format_string("MR_ATTEMPT=%" PRIu32, assigned->id.number));
	strings_adopt(settings, format_string("MR_PARTITION=%" PRIu32, assigned->id.task));
	strings_adopt(settings, format_string("MR_OUTPUT_DIR=%s" SIDE_FILES, assigned->results));
}

static int
make_directory(const char *path, mode_t mode, struct error *e)
{
	return mkdir(path, mode) == 0 ? 0
	                              : fail_errno(e, "%s: cannot make the directory", SHOW(path));
}

static bool
is_wrapped(const struct attempt *a)
{
	const struct strings *patterns = &a->watch->wrap_only;
	bool chosen = patterns->count == 0;

	for (size_t i = 0; i < patterns->count; i++)
		chosen |= fnmatch(patterns->items[i], task_name(a->assignment.id).text, 0) == 0 ||
		          fnmatch(patterns->items[i], attempt_name(a->assignment.id).text, 0) == 0;
	return chosen && a->watch->wrap != NULL;
}

/* Make the pipeline one command, which the wrapper gets as its last arguments. */
static void
wrap(struct pipeline *p, const char *wrapper)
{
	struct buffer inner = {0}, outer = {0};

	buffer_add(&inner, bytes_of("set -o pipefail; "));
	pipeline_print(p, &inner);
	buffer_printf(&outer, "%s \"$@\"", wrapper);
	pipeline_free(p);
	*p = (struct pipeline){.count = 1};
	shell_arguments(p->stages, buffer_string(&outer));
	strings_add(p->stages, "--wrap");
	shell_arguments(p->stages, buffer_string(&inner));
	buffer_free(&inner);
	buffer_free(&outer);
}

static int
start_stages(void *guard, struct error *e)
{
	struct guard *g = guard;
	const struct pipeline *p = g->pipeline;
	int ends[2] = {-1, -1}, output = STDERR_FILENO, result = 0;

	if (p->output != NULL &&
	    (output = open_file(p->output, O_WRONLY | O_CREAT | O_TRUNC, e)) < 0)
		return -1;
	if (p->count > 1)
		result = open_pipe(ends, e);
	for (size_t i = 0; result == 0 && i < p->count; i++) {
		struct streams streams = {i > 0 ? ends[0] : -1, i + 1 < p->count ? ends[1] : output,
		                          -1};

		g->names[i] = strrchr(p->stages[i].items[0], '/') + 1;
		if ((g->children[i] = child_start(p->stages[i].items, streams, &g->settings, e)) <
		    0)
			result = -1;
	}
	g->count = p->count;
	close_fd(&ends[0]);
	close_fd(&ends[1]);
	if (p->output != NULL)
		close(output);
	return result;
}

/* Wait for all children to succeed. A stage that loses its reader is not the one at fault. */
static enum ending_kind
supervise(struct guard *g, struct error *e)
{
	enum ending_kind kind = ENDED_DONE;

	for (size_t left = g->count; left > 0;) {
		int caught, status;

		poll(&(struct pollfd){g->attempt->signals, POLLIN, 0}, 1, -1);
		while ((caught = next_signal(g->attempt->signals)) == SIGCHLD)
			continue;
		if (caught != 0) {
			fail(e, FAULT_TIMEOUT, "no progress for %g seconds (see --timeout)",
			     g->attempt->plan->faults.timeout);
			return caught == TIMEOUT_SIGNAL ? ENDED_FAILED : ENDED_KILLED;
		}
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
			size_t i = pid == g->children[0] ? 0 : 1;

			if (i >= g->count || pid != g->children[i])
				continue;
			left--;
			if (status == 0)
				continue;
			kind = ENDED_FAILED;
			fail(e, FAULT_SYSTEM, "%s %s", g->names[i], describe_ending(status).text);
			if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGPIPE)
				return kind;
		}
	}
	return kind;
}

/* Move the core that the attempt has left in the working directory, if any, beside its log. */
static char *
collect_core(const struct guard *g)
{
	char *kept = NULL;
	struct stat st;
	glob_t found;

	if (glob("{core,core.[0-9]*}", GLOB_BRACE, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; kept == NULL && i < found.gl_pathc; i++) {
		const char *core = found.gl_pathv[i];
		struct buffer start = {0};
		struct error ignored;
		int fd = open_file(core, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &ignored);

		/* Only a new ELF core: the user may have a file of that name. */
		if (fd >= 0 && fstat(fd, &st) == 0 && st.st_mtime >= g->started &&
		    read_fully(fd, core, buffer_reserve(&start, 18), 18, 0, &ignored) == 18 &&
		    memcmp(start.data, "\177ELF", 4) == 0 && start.data[16] == 4) {
			kept = work_path(g->attempt, ".core");
			if (move_tree(core, kept, 0, &ignored) < 0) {
				free(kept);
				kept = copy_string(core);
			}
		}
		close_fd(&fd);
		buffer_free(&start);
	}
	globfree(&found);
	return kept;
}

/* The worker answers once all that the attempt wrote is in its log. */
static void
await_log(const struct attempt *a)
{
	int caught = 0;

	a->stats->wants_log = true;
	while ((caught == 0 || caught == SIGCHLD) &&
	       poll(&(struct pollfd){a->signals, POLLIN, 0}, 1, -1) >= 0)
		caught = next_signal(a->signals);
	/* Any other is for supervise to act on. */
	if (caught != LOG_SIGNAL)
		raise(caught);
}

/* directory is NULL, or where it must be run from. */
static void
set_to_pipeline(struct strings *settings, const char *name, const struct pipeline *p,
                const char *directory)
{
	struct buffer text = {0};

	if (directory != NULL) {
		buffer_printf(&text, "cd ");
		shell_quote(&text, directory);
		buffer_printf(&text, " && ");
	}

	pipeline_print(p, &text);
	strings_adopt(settings, format_string("%s=%s", name, buffer_string(&text)));
	buffer_free(&text);
}

static void
run_debug_script(struct guard *g, const struct pipeline *p)
{
	const struct attempt *a = g->attempt;
	char *path = work_path(a, DEBUG_ENDING), *caller = getcwd(NULL, 0), *core;
	struct pipeline feed = pipeline_for(a->plan, &a->assignment, true);
	struct strings argv = {0};
	struct error e;
	int out = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, &e);

	strings_add_all(&g->settings, &a->plan->commands.rules.settings);
	feed.output = NULL;
	if (g->directory == NULL || chdir(g->directory) < 0) {
		free(caller);
		caller = NULL;
	}
	core = collect_core(g);
	set_to_pipeline(&g->settings, "MR_PIPELINE", p, caller);
	set_to_pipeline(&g->settings, "MR_FEED", &feed, caller);
	free(caller);
	strings_adopt(&g->settings, format_string("MR_LOG=%s" LOG_ENDING, a->assignment.work));
	strings_adopt(&g->settings, format_string("MR_ERROR=%s", a->stats->failure.text));
	strings_adopt(&g->settings, format_string("MR_CORE=%s", core != NULL ? core : ""));
	strings_add(&g->settings, STATS_VARIABLE "=");
	shell_arguments(&argv, a->watch->debug_script);
	await_log(a);
	g->count = 1;
	g->names[0] = "the debug script";
	if (out >= 0 &&
	    (g->children[0] =
	         child_start(argv.items, (struct streams){-1, out, out}, &g->settings, &e)) > 0 &&
	    supervise(g, &e) == ENDED_FAILED)
		dprintf(out, "(%s)\n", e.text);
	end_children(NULL, NULL);
	close_fd(&out);
	strings_free(&argv);
	pipeline_free(&feed);
	free(core);
	free(path);
}

static bool
has_commands(const struct attempt *a)
{
	const struct plan *plan = a->plan;

	return has_command(plan, a->assignment.id.phase) || a->watch->wrap != NULL ||
	       a->watch->debug_script != NULL;
}

/*
 * SIGKILL to the job's process group misses a command that has made a group of its own, so the
 * guard must outlive it. The stages stay in the job's group, where the terminal reaches them. A new
 * group would not do: with their parent in another group of the session, the end of a stage could
 * orphan theirs, and the kernel would then hang up on all of it if any member were stopped.
 */
static void
leave_session(const struct attempt *a)
{
	/* A debug script starts later, and could not use the terminal. */
	int terminal = a->watch->debug_script != NULL ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;

	if (terminal < 0 && has_commands(a))
		setsid();
	close_fd(&terminal);
}

/* A directory costs as much as a small task's work, so only those that may be used are made. */
static int
make_places(const struct guard *g, struct error *e)
{
	const struct attempt *a = g->attempt;
	const struct plan *plan = a->plan;
	const bool is_map = a->assignment.id.phase == PHASE_MAP;

	if ((has_commands(a) && make_directory(g->temporary, 0700, e) < 0) ||
	    make_directory(a->assignment.results, 0700, e) < 0)
		return -1;
	if (g->directory != NULL &&
	    link_shipped(plan->resources.scratch.items[0], g->directory, e) < 0)
		return -1;
	return has_commands(a) || plan->output.by_key || !is_map
	           ? make_directory(g->side_files, 0777, e)
	           : 0;
}

static int
prepare(struct guard *g, struct error *e)
{
	const struct attempt *a = g->attempt;
	struct rlimit cores;

	adopt_orphans();
	attempt_settings(a, &g->settings);
	task_stats_share(a->stats_fd, &g->settings);
	for (size_t i = 0; i < a->plan->commands.rules.settings.count; i++)
		strings_adopt(&g->settings,
		              format_string(SETTING_VARIABLE "%zu=%s", i,
		                            a->plan->commands.rules.settings.items[i]));
	a->stats->total = a->assignment.size;
	if (a->watch->debug_script != NULL && getrlimit(RLIMIT_CORE, &cores) == 0)
		setrlimit(RLIMIT_CORE, &(struct rlimit){cores.rlim_max, cores.rlim_max});
	return make_places(g, e);
}

/* Most attempts have no side files, and leave no directories behind. */
static int
settle_results(const struct guard *g, struct error *e)
{
	const struct assignment *a = &g->attempt->assignment;

	/* Parts have been synced by the stage that wrote them. */
	if (rmdir(g->side_files) < 0 && errno != ENOENT && !a->unsynced && a->parts <= 1 &&
	    tree_sync(g->side_files, e) < 0)
		return -1;
	rmdir(a->results);
	return 0;
}

static enum ending_kind
deliver_results(struct guard *g, struct error *e)
{
	const struct attempt *a = g->attempt;

	if (a->deliver == NULL || access(a->assignment.results, F_OK) < 0)
		return ENDED_DONE;
	g->count = 1;
	g->names[0] = "the copying of the results";
	if ((g->children[0] = fork()) == 0) {
		if (a->deliver(a, e) < 0)
			task_stats_fail(a->stats, e);
		_exit(a->stats->failed);
	}
	if (g->children[0] > 0)
		return supervise(g, e);
	fail_errno(e, "cannot start a process");
	return ENDED_FAILED;
}

enum ending_kind
attempt_run(const struct attempt *a)
{
	struct guard g = {a, .temporary = work_path(a, TEMPORARY_ENDING),
	                  .side_files = format_string("%s" SIDE_FILES, a->assignment.results),
	                  .started = time(NULL)};
	struct assignment assignment = a->assignment;
	enum ending_kind kind = ENDED_FAILED;
	struct error e = {0};
	struct pipeline p;
	size_t stage_count;

	if (ships_files(a->plan) || a->is_apart || a->plan->pool.directory != NULL)
		assignment.directory = g.directory = work_path(a, ".directory");
	assignment.hides_settings = true;
	assignment.counts_keys = watch_counts_keys(a->watch, a->plan);
	p = pipeline_for(a->plan, &assignment, a->fed_only);
	stage_count = p.count;

	if (is_wrapped(a))
		wrap(&p, a->watch->wrap);
	g.pipeline = &p;
	if (prepare(&g, &e) == 0 &&
	    attempt_trace_start(&g.tracer, a, &g.settings, start_stages, &g, &e) == 0) {
		leave_session(a);
		kind = supervise(&g, &e);
	}
	kind = attempt_trace_finish(&g.tracer, a, kind, &e);
	/* A wrapper's status may not be the pipeline's. */
	if (kind == ENDED_DONE && a->stats->stages_done != stage_count) {
		fail(&e, FAULT_SYSTEM, "the attempt did not run to its end under --wrap");
		kind = ENDED_FAILED;
	}

	/* Before the other stages die of it, and say so. */
	if (kind == ENDED_FAILED)
		task_stats_fail(a->stats, &e);
	end_children(NULL, NULL);
	if (kind == ENDED_DONE)
		kind = settle_results(&g, &e) < 0 ? ENDED_FAILED : deliver_results(&g, &e);
	if (kind == ENDED_FAILED)
		task_stats_fail(a->stats, &e);
	end_children(NULL, NULL);
	if (kind == ENDED_FAILED && a->watch->debug_script != NULL)
		run_debug_script(&g, &p);
	if (!a->watch->keep || kind != ENDED_FAILED) {
		tree_remove(g.temporary);
		if (g.directory != NULL)
			tree_remove(g.directory);
	}
	free(g.directory);
	pipeline_free(&p);
	strings_free(&g.settings);
	free(g.temporary);
	free(g.side_files);
	return kind;
}
