#include "task/attempt.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/shell.h"
#include "stage/segment_cache.h"
#include "stage/stage.h"
#include "task/attempt_dirs.h"
#include "task/file_check.h"
#include "task/file_observer.h"
#include "task/tracing.h"
#include "trace/dependencies.h"
#include "trace/tracer.h"

void
attempt_settings(const char *job, const struct assignment *a, const char *side_files,
                 struct strings *settings)
{
	strings_adopt(settings, format_string("TMPDIR=%s" TEMPORARY_ENDING, a->work));
	strings_adopt(settings, format_string("MR_JOB=%s", job));
	strings_adopt(settings, format_string("MR_TASK=%s", task_name(a->id).text));
	strings_adopt(settings, format_string("MR_ATTEMPT=%" PRIu32, a->id.number));
	strings_adopt(settings, format_string("MR_PARTITION=%" PRIu32, a->id.task));
	strings_adopt(settings, format_string("MR_OUTPUT_DIR=%s", side_files));
}

/* The same work as that of pipeline_for. */
static int
run_stages(const struct attempt *a, struct error *e)
{
	static struct segment_cache cache;
	const struct assignment *given = &a->assignment;
	const struct plan *plan = a->job->plan;
	const bool is_map = given->id.phase == PHASE_MAP;
	const struct path side_files = attempt_side_files(a),
	                  temporary = format_path("%s" TEMPORARY_ENDING, given->work),
	                  skipped = format_path("%s" SKIPPED_LIST, given->results);
	struct strings settings = {0}, scratch = scratch_for(plan, given->id);
	struct stage s = stage_new(plan, a->stats);
	int result;

	attempt_settings(a->job->id, given, side_files.text, &settings);
	s.context =
	    (struct command_context){a->stats, &settings, given->directory, side_files.text};
	s.memory = stage_memory(plan, given->memory, given->packed, given->key != NULL);
	s.scratch = &scratch;
	s.temporary = temporary.text;
	s.key_file = given->key;
	s.token = given->token;
	s.skip_bad = given->skipping ? plan->faults.skip_bad : 0;
	s.skipped = skipped.text;
	s.input = a->pieces_size > 0 ? list_in_memory((struct bytes){a->pieces, a->pieces_size})
	                             : list_in_file(given->input);
	s.out_name = given->output;
	s.sync = (!is_map || plan->reducers == 0) && results_must_last(plan) && !given->unsynced;
	s.partitions = given->partitions;
	s.counts_keys = given->counts_keys;
	s.threads = MAX(given->slots, 1);
	if (!is_map) {
		s.fetch = given->key != NULL;
		s.input.fd = s.fetch ? STDIN_FILENO : -1;
		s.partition = first_partition(given);
		s.parts = given->parts > 1 ? partition_count(given) : 0;
		s.cache = &cache;
	}
	result = (!is_map ? stage_reduce : plan->reducers > 0 ? stage_spill : stage_map)(&s, e);
	/* Its parts are side files, but every attempt that is done has an output. */
	if (result == 0 && s.parts > 0)
		result = write_file(given->output, bytes_of(""), e);
	strings_free(&scratch);
	strings_free(&settings);
	return result;
}

static bool
is_wrapped(const struct attempt *a)
{
	const struct strings *patterns = &a->job->watch->wrap_only;
	bool chosen = patterns->count == 0;

	for (size_t i = 0; i < patterns->count; i++)
		chosen |= fnmatch(patterns->items[i], task_name(a->assignment.id).text, 0) == 0 ||
		          fnmatch(patterns->items[i], attempt_name(a->assignment.id).text, 0) == 0;
	return chosen && a->job->watch->wrap != NULL;
}

static bool
runs_programs(const struct attempt *a)
{
	return is_wrapped(a) || a->job->fed_only;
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
	*p = (struct pipeline){.count = 1, .wrapped = p->count};
	shell_arguments(p->stages, buffer_string(&outer));
	strings_add(p->stages, "--wrap");
	shell_arguments(p->stages, buffer_string(&inner));
	buffer_free(&inner);
	buffer_free(&outer);
}

struct pipeline
attempt_pipeline(const struct attempt *a, struct strings *settings)
{
	const struct strings *given = &a->job->plan->commands.rules.settings;
	struct pipeline p = pipeline_for(a->job->plan, &a->assignment, a->job->fed_only);

	attempt_settings(a->job->id, &a->assignment, attempt_side_files(a).text, settings);
	for (size_t i = 0; i < given->count; i++)
		strings_adopt(settings,
		              format_string(SETTING_VARIABLE "%zu=%s", i, given->items[i]));
	if (runs_programs(a))
		wrap(&p, is_wrapped(a) ? a->job->watch->wrap : "exec");
	return p;
}

/* A child that runs the stages in our place. */
struct delegate {
	struct attempt *attempt;
	bool is_traced;
	pid_t pid;
	size_t stages; /* how many programs it runs */
};

static int
start_programs(struct delegate *d, struct error *e)
{
	struct strings settings = {0};
	struct pipeline p = attempt_pipeline(d->attempt, &settings);

#ifdef __SANITIZE_ADDRESS__
	/* Their leak checker would need to trace them. */
	if (d->is_traced)
		strings_add(&settings, "LSAN_OPTIONS=detect_leaks=0");
#endif
	task_stats_share(d->attempt->stats_fd, &settings);
	d->pid =
	    child_start(p.stages->items, (struct streams){-1, STDERR_FILENO, -1}, &settings, e);
	fcntl(d->attempt->stats_fd, F_SETFD, FD_CLOEXEC);
	d->stages = p.wrapped;
	pipeline_free(&p);
	strings_free(&settings);
	return d->pid > 0 ? 0 : -1;
}

static int
start_delegate(void *delegate, struct error *e)
{
	struct delegate *d = delegate;
	struct task_stats *stats = d->attempt->stats;

	if (runs_programs(d->attempt))
		return start_programs(d, e);
	if ((d->pid = child_fork(e)) == 0) {
		stats->stages[stats->stage_count++] = getpid();
		close_private_descriptors(NULL, 0);
		if (run_stages(d->attempt, e) < 0)
			task_stats_fail(stats, e);
		_exit(stats->failed);
	}
	return d->pid > 0 ? 0 : -1;
}

static int
await_delegate(const struct delegate *d, struct error *e)
{
	const struct attempt *a = d->attempt;
	int status;

	reap_orphans(true);
	if ((status = child_wait(d->pid)) != 0)
		return fail(e, FAULT_SYSTEM, "%s %s", runs_programs(a) ? "bash" : "mr-runner",
		            describe_ending(status).text);
	/* A wrapper's status may not be the pipeline's. */
	if (is_wrapped(a) && a->stats->stages_done != d->stages)
		return fail(e, FAULT_SYSTEM, "the attempt did not run to its end under --wrap");
	return 0;
}

static int
run_untraced(struct attempt *a, struct error *e)
{
	struct delegate d = {a};

	if (!runs_programs(a))
		return run_stages(a, e);
	return start_programs(&d, e) < 0 ? -1 : await_delegate(&d, e);
}

static bool
keeps_dependencies(const struct attempt *a)
{
	return !a->job->is_rerun && is_traced(a->job->plan, a->assignment.id.phase);
}

/* What is traced stays so, and dies with its tracer. So a child runs the stages. */
static int
run_traced(struct attempt *a, struct buffer *dependencies, struct error *e)
{
	const struct plan *plan = a->job->plan;
	struct strings own = {0}, made = made_paths(plan, a->job->watch);
	struct file_observer observer = {a};
	const struct trace_settings settings = {
	    {&own, &made, keeps_dependencies(a) ? a->assignment.memory / 16 : 0, is_clustered(plan),
	     checks_files(a) ? observe_file : NULL, &observer},
	    a->stats->stages,
	    STATS_STAGES};
	struct delegate d = {a, true};
	struct tracer tracer;
	int result;

	strings_add_all(&own, &plan->resources.scratch);
	STRINGS_ADD(&own, a->assignment.results, attempt_side_files(a).text);
	if ((result = tracer_start(&tracer, &settings, start_delegate, &d, e)) == 0)
		result = await_delegate(&d, e);
	if (tracer.pid > 0 && tracer_finish(&tracer, dependencies, e) < 0) {
		a->stats->failed = a->needs_no_tracer = true;
		a->stats->failure = *e;
		result = -1;
	}
	if (checks_files(a) && tracer.refusal.text[0] != '\0')
		file_check_give_up(a, tracer.refusal.text);
	strings_free(&made);
	strings_free(&own);
	return result;
}

static int
run_and_record(struct attempt *a, struct error *e)
{
	struct buffer dependencies = {0};
	int result;

	if (a->why_untraced != NULL)
		dependencies_write_unknown(a->why_untraced, &dependencies);
	if (a->why_untraced != NULL && checks_files(a))
		file_check_give_up(a, a->why_untraced);
	result = a->why_untraced != NULL ? run_untraced(a, e) : run_traced(a, &dependencies, e);
	if (result == 0 && keeps_dependencies(a))
		result = write_in(a->assignment.results, DEPENDENCIES_NAME,
		                  buffer_bytes(&dependencies), e);
	buffer_free(&dependencies);
	return result;
}

int
attempt_run(struct attempt *a, struct error *e)
{
	const struct runner_job *job = a->job;
	const bool records = keeps_dependencies(a) || checks_files(a);

	if (attempt_dirs_open(a, e) < 0 || (records ? run_and_record : run_untraced)(a, e) < 0)
		return -1;
	end_children(NULL, NULL);
	if ((checks_files(a) && file_check_leftovers(a, e) < 0) || attempt_dirs_close(a, e) < 0)
		return -1;
	return job->deliver != NULL && !a->assignment.direct &&
	               access(a->assignment.results, F_OK) == 0
	           ? job->deliver(a, e)
	           : 0;
}
