/* rerun.c - run one attempt again in the foreground, as it ran before. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/word_file.h"
#include "input/piece.h"
#include "os/shell.h"
#include "os/signals.h"
#include "os/tree.h"
#include "output/clobber.h"
#include "ship/environment.h"
#include "ship/shipping.h"
#include "task/runner.h"
#include "verbs.h"

static int
restore_surroundings(const char *kept, const char *working_directory, struct error *e)
{
	struct strings variables = {0};
	const int result = word_file_read(PATH("%s" ENVIRONMENT_NAME, kept), &variables, e);

	environment_replace(&variables);
	strings_free(&variables);
	if (result < 0)
		return -1;
	if (chdir(working_directory) < 0)
		return fail_errno(e, "%s: the job ran there", SHOW(working_directory));
	return 0;
}

static void
print_pipeline(const struct runner_job *job, struct assignment a, const char *working_directory)
{
	char *shipped = runs_in_private_directory(job->plan)
	                    ? shipped_path(job->plan->resources.scratch.items[0])
	                    : NULL;
	struct strings settings = {0};
	struct buffer text = {0};
	struct pipeline p;

	a.directory = shipped;
	p = pipeline_for(job->plan, &a, false);
	attempt_settings(job->id, &a, PATH("%s" SIDE_FILES, a.results), &settings);
	buffer_printf(&text, "cd ");
	shell_quote(&text, working_directory);
	buffer_printf(&text, "\nexport ");
	print_arguments(&settings, &text);
	buffer_printf(&text, "\nmkdir -p \"$TMPDIR\" \"$MR_OUTPUT_DIR\"\nset -o pipefail\n");
	print_settings(job->plan, &text);
	p.output = NULL;
	pipeline_print(&p, &text);
	puts(buffer_string(&text));
	buffer_free(&text);
	strings_free(&settings);
	pipeline_free(&p);
	free(shipped);
}

static int
print_segment(const char *path, struct error *e)
{
	struct strings argv = {0};
	int status = 0;
	pid_t pid;

	add_program(&argv, "mr-cat");
	strings_add(&argv, path);
	if ((pid = child_start(argv.items, (struct streams){-1, -1, -1}, NULL, e)) > 0)
		status = child_wait(pid);
	strings_free(&argv);
	if (WIFSIGNALED(status))
		die_of(WTERMSIG(status));
	return pid < 0       ? -1
	       : status == 0 ? 0
	                     : fail(e, FAULT_SYSTEM, "mr-cat %s", describe_ending(status).text);
}

/* A line of an attempt's list is a map's piece, or the path of a reducer's segment. */
static int
refuse_listed_input(struct tsv_line *line, void *assignment, struct error *e)
{
	const struct assignment *a = assignment;
	struct piece p = {.name = ""};

	if (a->id.phase == PHASE_REDUCE)
		p.path = tsv_take(line);
	else if (!piece_read(line, &p))
		return 0;
	if (refuse_same_file("--save-input", a->output, p.path, e) < 0)
		return -1;
	return refuse_same_file("--save-input", a->output, p.name, e);
}

static int
refuse_inputs(struct assignment *a, struct error *e)
{
	if (refuse_same_file("--save-input", a->output, a->input, e) < 0)
		return -1;
	return read_lines(a->input, refuse_listed_input, a, e);
}

/* Its files go to a directory of their own, so that the kept job stays as it is. */
static int
run_again(const struct verb_call *r, struct runner_job *job, struct assignment a, const char *kept,
          const char *working_directory, struct error *e)
{
	const struct path directory = format_path("%s/rerun", kept),
	                  work = format_path("%s/%s", directory.text, attempt_name(a.id).text),
	                  results = format_path("%s" RESULTS_ENDING, work.text);
	char *output = job->fed_only ? absolute_path(r->settings->save_input, e)
	                             : format_string("%s.output", work.text);
	int result = -1;

	a.work = work.text;
	a.results = results.text;
	a.output = output;
	if (r->settings->print) {
		print_pipeline(job, a, working_directory);
		result = 0;
	} else {
		tree_remove(directory.text);
		if (output != NULL && make_directories(directory.text, e) == 0 &&
		    restore_surroundings(kept, working_directory, e) == 0 &&
		    (!job->fed_only || refuse_inputs(&a, e) == 0))
			result = rerun_attempt(job, &a, e);
		if (result == 0 && !job->fed_only)
			result = a.id.phase == PHASE_MAP && job->plan->reducers > 0
			             ? print_segment(output, e)
			             : send_file(output, STDOUT_FILENO, "standard output", e);
	}
	free(output);
	return result;
}

int
rerun(const struct verb_call *r, struct error *e)
{
	const struct history *h = r->history;
	const struct past_attempt *past = NULL;
	struct buffer scratch = {0};
	struct plan plan;
	struct watch watch;
	char kept[PATH_MAX];
	int result;

	if (r->name == NULL)
		return fail(
		    e, FAULT_USAGE,
		    "rerun needs an attempt, such as map-00000.0; mr-job status lists them");
	for (size_t i = 0; i < h->count; i++)
		if (attempt_matches(&h->attempts[i], r->name) && h->attempts[i].run_at > 0)
			past = &h->attempts[i];
	if (past == NULL)
		return fail(e, FAULT_DATA, "%s did not run in this job: its output was reused",
		            SHOW(r->name));
	if (realpath(r->job, kept) == NULL)
		return fail_errno(e, "%s", SHOW(r->job));
	if ((result = past_job(h, past, &plan, &watch, e)) == 0 &&
	    (result = environment_load_settings(&plan, kept, e)) == 0) {
		const struct watch ours = {
		    .verbose = watch.verbose, .keep = watch.keep, .wrap = r->watch->wrap};
		struct runner_job job = {&plan, &ours, h->job, .is_rerun = true,
		                         .fed_only = r->settings->save_input != NULL};

		result = is_clustered(&plan) && past->id.phase == PHASE_REDUCE
		             ? fail(e, FAULT_DATA,
		                    "%s fetched its input from workers, which have removed it",
		                    SHOW(r->name))
		             : run_again(r, &job, past_assignment(h, past, &scratch), kept,
		                         h->runs[past->run].directory, e);
	}
	buffer_free(&scratch);
	plan_free(&plan);
	watch_free(&watch);
	return result;
}
