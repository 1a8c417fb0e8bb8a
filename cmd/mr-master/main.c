/* mr-master - run a whole job: split, map, sort, merge and reduce, through faults. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "advice.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/tree.h"
#include "dry_run.h"
#include "job/page.h"
#include "job/program.h"
#include "job/shipping.h"
#include "job/summary.h"
#include "master.h"
#include "pool/client.h"
#include "publish.h"
#include "report.h"
#include "shares.h"
#include "tenancy.h"

static int
deliver(struct ledger *l, struct error *e)
{
	struct left_out totals;
	bool has_skipped;

	if (total_left_out(l, &totals, e) < 0)
		return -1;
	has_skipped = totals.records + totals.files + totals.tasks > 0;
	if (l->options->output != NULL
	        ? publish(l, has_skipped, e) < 0
	        : has_skipped && list_skipped(l, STDERR_FILENO, "standard error", e) < 0)
		return -1;
	warn_of_left_out(&totals, l->options);
	return 0;
}

static void
print_summary(const struct place *place, double seconds)
{
	struct summary summary;
	struct error e;

	fprintf(stderr, "mr-master: job %s took %.2f seconds\n", place->job, seconds);
	if (summary_load(&summary, place->journal, &e) == 0)
		summary_print(&summary, stderr);
	else
		fprintf(stderr, "mr-master: %s\n", e.text);
	summary_free(&summary);
}

static int
write_counters(const struct place *place, struct error *e)
{
	struct summary summary;
	struct buffer lines = {0};
	int result = summary_load(&summary, place->journal, e);

	counters_list(&summary.counters, &lines);
	if (result == 0)
		result = write_file(place->options->counters, buffer_bytes(&lines), e);
	buffer_free(&lines);
	summary_free(&summary);
	return result;
}

/* The job's fate is sealed by now, so a journal that cannot take this changes nothing. */
static void
record_end(struct place *place, const char *state, const char *cause)
{
	struct buffer line = {0};
	struct error e;

	words_add(&line, "suss", "end", (uint64_t)time(NULL), state, cause);
	if (place->journal_fd >= 0 && place_record(place, buffer_bytes(&line), &e) < 0 &&
	    place->options->keep)
		fprintf(stderr, "mr-master: warning: %s\n", e.text);
	buffer_free(&line);
}

static void
write_report(const struct place *place)
{
	char *directory = parent_directory(place->journal);
	FILE *to = fopen(place->options->report, "we");
	struct history history;
	struct error e;

	if (history_load(&history, directory, NULL, &e) < 0)
		fprintf(stderr, "mr-master: warning: --report: %s\n", e.text);
	else if (to != NULL)
		page_print(&history, to);
	if (to == NULL || fclose(to) == EOF)
		fprintf(stderr, "mr-master: warning: %s: %s\n", SHOW(place->options->report),
		        strerror(errno));
	history_free(&history);
	free(directory);
}

static void
notify(const struct options *o, const char *job, const char *state, const char *cause)
{
	struct strings argv = {0}, settings = {0};
	struct error e;
	pid_t pid;
	int status;

	strings_add_all(&settings, &o->rules.settings);
	strings_adopt(&settings, format_string("MR_JOB=%s", job));
	strings_adopt(&settings, format_string("MR_STATE=%s", state));
	strings_adopt(&settings,
	              format_string("MR_OUTPUT=%s", o->output != NULL ? o->output : "-"));
	strings_adopt(&settings, format_string("MR_ERROR=%s", cause));
	shell_arguments(&argv, o->notify);
	if ((pid = child_start(argv.items, (struct streams){-1, STDERR_FILENO, -1}, &settings,
	                       &e)) < 0)
		fprintf(stderr, "mr-master: warning: --notify: %s\n", e.text);
	else if ((status = child_wait(pid)) != 0)
		fprintf(stderr, "mr-master: warning: the --notify command %s\n",
		        describe_ending(status).text);
	strings_free(&settings);
	strings_free(&argv);
}

static int
run_in_place(struct place *place, int signals, struct ending_of_job *ending, struct error *e)
{
	struct ledger ledger;
	const struct options *o = place->options;
	struct options localised = options_new();
	int result = ledger_open(&ledger, place, e);

	if (result == 0 && o->tenant != NULL)
		result = tenancy_localise(place, &localised, e);
	else if (result == 0 && ships_files(o))
		result = ship(o, place->work.directories.items[0], attempts_memory(o, false), e);
	if (result == 0)
		result =
		    master_run(&ledger, o->tenant != NULL ? &localised : o, signals, ending, e);
	if (result == 0 && o->counters != NULL)
		result = write_counters(place, e);
	if (result == 0)
		result = deliver(&ledger, e);
	ledger_close(&ledger, result == 0);
	options_free(&localised);
	return result;
}

static int
run_job(const struct options *o, int signals, struct error *e)
{
	const double started = machine_time();
	struct ending_of_job ending = {0};
	struct place place;
	int result = place_open(&place, o, e) < 0 ? -1
	             : place.is_published         ? 0
	                                          : run_in_place(&place, signals, &ending, e);
	const char *state = result == 0          ? "succeeded"
	                    : ending.was_killed  ? "killed"
	                    : ending.caught != 0 ? "interrupted"
	                                         : "failed";
	const bool is_silent = result == 0 || ending.caught != 0 || ending.was_killed ||
	                       e->number == EPIPE || e->fault == FAULT_USAGE;

	if (!is_silent)
		fprintf(stderr, "mr-master: %s\n",
		        ending.report.size > 0 ? buffer_string(&ending.report) : e->text);
	record_end(&place, state, result == 0 ? "" : e->text);
	if (o->verbose && result == 0)
		print_summary(&place, machine_time() - started);
	if (o->report != NULL && place.journal_fd >= 0)
		write_report(&place);
	if (o->tenant != NULL)
		tenancy_archive(&place);
	place_close(&place,
	            result < 0 && place_stays(&place, ending.caught != 0 || ending.cut_short));
	if (o->notify != NULL && (result == 0 || e->fault != FAULT_BUSY))
		notify(o, place.job, state, result == 0 ? "" : e->text);
	buffer_free(&ending.report);
	if (result < 0 && ending.caught != 0)
		die_of(ending.caught);
	if (!is_silent || ending.was_killed)
		e->text[0] = '\0';
	return result;
}

static int
submit(const struct options *o, struct error *e)
{
	struct client client;
	struct job_id id;
	struct error unsaved;
	int result =
	    client_open(&client, o, e) < 0 ? -1 : client_submit(&client, o, !o->submit, &id, e);

	if (result == 0 && o->submit) {
		puts(id.text);
	} else if (result == 0) {
		if (o->verbose)
			fprintf(stderr, "mr-master: submitted as job %s\n", id.text);
		if ((result = client_wait(&client, o, id.text, e)) == 0 && o->counters != NULL)
			result = client_save(&client, "totals", id.text, o->counters, e);
		if (o->report != NULL &&
		    client_save(&client, "report", id.text, o->report, &unsaved) < 0)
			fprintf(stderr, "mr-master: warning: --report: %s\n", unsaved.text);
	}
	client_close(&client);
	return result;
}

static int
run_as_tenant(const struct options *ours, struct error *e)
{
	struct options job;
	int result = tenancy_enter(ours, &job, e) < 0 ? -1 : catch_signals(e);

	if (result >= 0)
		result = run_job(&job, result, e);
	options_free(&job);
	return result;
}

static int
run(struct options *o, struct error *e)
{
	bool reads_stdin = o->input_count == 0 && o->pieces == NULL;
	int signals;

	if (o->dry_run) {
		print_dry_run(o);
		return 0;
	}
	if (o->tenant != NULL)
		return run_as_tenant(o, e);
	warn_of_mistakes(o);
	if (o->master != NULL || o->submit)
		return submit(o, e);
	for (size_t i = 0; i < o->input_count; i++)
		reads_stdin |= stdin_was_closed() && strcmp(o->inputs[i].path, "-") == 0;
	if ((reads_stdin && refuse_terminal_input("files", e) < 0) ||
	    (signals = catch_signals(e)) < 0)
		return -1;
	return run_job(o, signals, e);
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    MASTER,
	    "[-i PATH]... [-o DIR] [-m CMD] [-r CMD] [OPTION...] [PATH...]",
	    "Run cat PATH | MAP | sort | REDUCE on every core, and through faults.",
	    "mr-master -i logs/ -o out -m \"tr ' ' '\\n'\" -r 'uniq -c'",
	    true,
	    run};

	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (strcmp(argv[i], "--serve") == 0)
			become_sibling("mr-pool", argv);
	return program_main(&program, argc, argv);
}
