#include "epilogue.h"

#include <err.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/tree.h"
#include "job/page.h"

void
print_summary(const struct place *place, double seconds)
{
	struct summary summary;
	struct error e;

	warnx("job %s took %.2f seconds", place->job, seconds);
	if (summary_load(&summary, place->journal, &e) == 0)
		summary_print(&summary, stderr);
	else
		warnx("%s", e.text);
	summary_free(&summary);
}

int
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

void
record_end(struct place *place, const char *state, const char *cause)
{
	struct buffer line = {0};
	struct error e;

	words_add(&line, "suss", "end", (uint64_t)time(NULL), state, cause);
	if (place->journal_fd >= 0 && place_record(place, buffer_bytes(&line), &e) < 0 &&
	    place->options->keep)
		warnx("warning: %s", e.text);
	buffer_free(&line);
}

void
write_report(const struct place *place)
{
	char *directory = parent_directory(place->journal);
	FILE *to = fopen(place->options->report, "we");
	struct history history;
	struct error e;

	if (history_load(&history, directory, NULL, &e) < 0)
		warnx("warning: --report: %s", e.text);
	else if (to != NULL)
		page_print(&history, to);
	if (to == NULL || fclose(to) == EOF)
		warn("warning: %s", SHOW(place->options->report));
	history_free(&history);
	free(directory);
}

void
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
		warnx("warning: --notify: %s", e.text);
	else if ((status = child_wait(pid)) != 0)
		warnx("warning: the --notify command %s", describe_ending(status).text);
	strings_free(&settings);
	strings_free(&argv);
}
