#include "pool/submission.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/word_file.h"
#include "input/listing.h"
#include "os/tree.h"
#include "plan/own_paths.h"
#include "proto/journal.h"
#include "ship/caller.h"
#include "ship/environment.h"
#include "ship/manifest.h"
#include "ship/placeholders.h"
#include "store/store.h"

#define NAMES_NAME "/names"

bool
submission_reads_stdin(const struct plan *plan)
{
	bool reads = plan->input.pieces != NULL ? strcmp(plan->input.pieces, "-") == 0
	                                        : plan->input.count == 0;

	for (size_t i = 0; i < plan->input.count; i++)
		reads |= strcmp(plan->input.paths[i].path, "-") == 0;
	return reads;
}

static int
copy_input(const struct plan *plan, const char *directory, struct error *e)
{
	struct fd_source in = fd_source(STDIN_FILENO, "standard input");
	const struct path path = format_path("%s" INPUT_NAME, directory);
	struct stat st;
	int fd;

	for (size_t i = 0; i < plan->input.count; i++) {
		const char *input = plan->input.paths[i].path;

		if (strcmp(input, "-") != 0 && stat(input, &st) == 0 &&
		    (S_ISFIFO(st.st_mode) || starts_with(input, "/dev/fd/") ||
		     strcmp(input, "/dev/stdin") == 0))
			return fail(
			    e, FAULT_USAGE,
			    "%s: the only pipe that can be submitted is standard input, as -",
			    SHOW(input));
	}
	if (!submission_reads_stdin(plan))
		return 0;
	if ((fd = open_file(path.text, O_WRONLY | O_CREAT, e)) < 0)
		return -1;
	return close_written(fd, path.text, source_copy(&in.source, fd, path.text, e), e);
}

/* Copy the job's scripts and shipped files, keeping only the copies that are named by digest. */
static int
take_snapshot(const struct plan *plan, const struct watch *watch, const char *directory,
              struct hex *manifest, struct error *e)
{
	if ((ships_files(plan) && ship(plan, watch, directory, plan->resources.memory, e) < 0) ||
	    manifest_make(plan, watch, directory, manifest, e) < 0)
		return -1;
	tree_remove(PATH("%s" SHIPPED_NAME, directory));
	tree_remove(PATH("%s" SHIPPED_NAME TEMPORARY_ENDING, directory));
	tree_remove(PATH("%s" NAMED_NAME, directory));
	return 0;
}

static int
write_surroundings(const struct plan *plan, const char *directory, struct error *e)
{
	struct strings names = list_caller_names(plan), variables = environment_to_send(plan);
	int result;

	if ((result = word_file_write(PATH("%s" NAMES_NAME, directory), &names, e)) == 0)
		result = word_file_write(PATH("%s" ENVIRONMENT_NAME, directory), &variables, e);
	strings_free(&variables);
	strings_free(&names);
	return result < 0 ? -1 : environment_save_settings(plan, directory, e);
}

static int
adopt_environment(const struct plan *plan, const char *job_directory, struct error *e)
{
	struct strings sent = {0}, own = {0};
	const int result =
	    word_file_read(PATH("%s" GIVEN_NAME ENVIRONMENT_NAME, job_directory), &sent, e);

	if (result == 0)
		own = environment_adopt(plan, &sent);
	strings_free(&own);
	strings_free(&sent);
	return result;
}

/* The directory is the user's, and we may be root. */
void
submission_forget_environment(const char *job_directory)
{
	int given =
	    open(PATH("%s" GIVEN_NAME, job_directory), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	unlinkat(given, &ENVIRONMENT_NAME[1], 0);
	unlinkat(given, &SETTINGS_NAME[1], 0);
	close_fd(&given);
}

struct strings
submission_names(const struct plan *plan)
{
	struct strings names = {0};

	/* A submission from 0.3.0 has none. */
	(void)!word_file_read(PATH("%s" GIVEN_NAME NAMES_NAME, plan->pool.directory), &names,
	                      IGNORED);
	return names;
}

bool
submission_had(const struct plan *plan, const char *path, uint64_t listed)
{
	struct strings names = submission_names(plan);
	uint64_t visible = 0;
	const struct path first = format_path("%.*s", (int)strcspn(path, "/"), path);
	bool had = strings_has(&names, first.text) || strings_has(&names, PATH("%s/", first.text));

	for (size_t i = 0; i < names.count; i++)
		visible += fnmatch("[!./]*([!/])?(/)", names.items[i], FNM_EXTMATCH) == 0;
	had = strcmp(path, ".") == 0 ? visible > listed : had && listed == 0;
	strings_free(&names);
	return had;
}

static void
write_option(struct buffer *to, const char *name, const char *value)
{
	message_write(to, MESSAGE(journal_record, RECORD_OPTION, .option = {name, value}));
}

struct option_filter {
	struct buffer *lines;
	bool waits; /* the client waits, and writes counters, events and report itself */
};

/*
 * Options about machines are not submitted, since the pool decides those. -j becomes a limit on the
 * job's slots in the whole pool.
 */
static void
write_submitted(const struct setting *s, const char *value, void *option_filter)
{
	static const char *const unsent[] = {
	    "key-file",   "memory", "scratch", "machine-memory", "shuffle-port",
	    "cache-size", "racks",  "keep",    "http",           "env"};
	const struct option_filter *filter = option_filter;

	if (s->letter == 'j')
		write_option(filter->lines, "pool-slots", value);
	else if (IS_ONE_OF(s->name, "counters", "events", "report")
	             ? !filter->waits
	             : find_choice(s->name, unsent, LENGTH(unsent)) == LENGTH(unsent))
		write_option(filter->lines, s->name, value);
}

int
submission_make(const struct plan *plan, const struct watch *watch, bool waits,
                const char *directory, struct error *e)
{
	const struct path path = format_path("%s" OPTIONS_NAME, directory);
	const mode_t mask = umask(0);
	struct buffer lines = {0};
	struct option_filter filter = {&lines, waits};
	struct strings own = {0};
	struct hex manifest;
	char *here;
	int fd, result;

	umask(mask);
	if (copy_input(plan, directory, e) < 0 || write_surroundings(plan, directory, e) < 0 ||
	    take_snapshot(plan, watch, directory, &manifest, e) < 0 ||
	    (fd = open_file(path.text, O_WRONLY | O_CREAT, e)) < 0)
		return -1;
	message_write(&lines, MESSAGE(journal_record, RECORD_JOURNAL, .id = "submission"));
	plan_visit(plan, write_submitted, &filter);
	watch_visit(watch, write_submitted, &filter);
	add_own_paths(plan, watch, &own);
	for (size_t i = 0; i < own.count; i++)
		write_option(&lines, "own-file", own.items[i]);
	if (*manifest.text != '\0')
		write_option(&lines, "snapshot", manifest.text);
	here = getcwd(NULL, 0);
	message_write(&lines, MESSAGE(journal_record, RECORD_FROM, .from = {here, mask}));
	result = journal_append(fd, path.text, buffer_bytes(&lines), e);
	strings_free(&own);
	buffer_free(&lines);
	free(here);
	return close_written(fd, path.text, result, e);
}

struct submission_reader {
	struct plan *plan;
	struct watch *watch;
	struct error *error;
	int result; /* 1 until the last line */
};

static bool
is_relative(const char *path)
{
	return path != NULL && *path != '/' && strcmp(path, "-") != 0 && store_prefix(path) == 0;
}

/* A client on another machine may be in a directory that this one lacks, and not need it. */
static int
enter(const struct plan *plan, const struct watch *watch, const char *directory, struct error *e)
{
	bool is_needed = is_relative(plan->output.path) || is_relative(plan->output.reuse) ||
	                 is_relative(plan->input.pieces) || is_relative(watch->counters) ||
	                 is_relative(watch->events) || is_relative(watch->report);

	for (size_t i = 0; i < plan->input.count; i++)
		is_needed |= is_relative(plan->input.paths[i].path) || plan->input.paths[i].is_list;
	if (chdir(directory) == 0 || (!is_needed && chdir("/") == 0))
		return 0;
	return fail_errno(e, "%s: the master cannot enter the job's directory", SHOW(directory));
}

static bool
load_record(const struct journal_record *r, void *context)
{
	struct submission_reader *reader = context;

	if (r->kind == RECORD_OPTION && job_set(reader->plan, reader->watch, r->option.name,
	                                        r->option.value, reader->error) < 0) {
		reader->result = -1;
	} else if (r->kind == RECORD_FROM) {
		umask(r->from.umask);
		reader->result =
		    enter(reader->plan, reader->watch, r->from.directory, reader->error);
	}
	return reader->result >= 0;
}

int
submission_load(struct plan *plan, struct watch *watch, const char *job_directory, struct error *e)
{
	const struct path path = format_path("%s" GIVEN_NAME OPTIONS_NAME, job_directory);
	struct submission_reader reader = {plan, watch, e, 1};

	if (journal_read(path.text, load_record, &reader, e) < 0 || reader.result < 0)
		return -1;
	if (reader.result > 0)
		return fail(e, FAULT_DATA, "%s: it is damaged", SHOW(path.text));
	/* A submission from 0.3.0 has neither the caller's identity nor its environment. */
	if (plan->caller.identity != NULL && adopt_environment(plan, job_directory, e) < 0)
		return -1;
	if (environment_load_settings(plan, PATH("%s" GIVEN_NAME, job_directory), e) < 0)
		return -1;
	caller_renew(plan);
	if ((plan->pool.prints = plan->output.path == NULL) &&
	    job_set(plan, watch, "output", PATH("%s" PRINTED_NAME, job_directory), e) < 0)
		return -1;
	return plan_compile(plan, MASTER, e);
}

static int
check_file(const char *path, uint64_t size, void *is_checked, struct error *e)
{
	(void)size;
	/* One is enough to show that an input is there. The job will look at the rest. */
	if (!(*(bool *)is_checked = access(path, R_OK) == 0))
		fail_errno(e, "%s", SHOW(path));
	return -1;
}

static int
check_output(const struct plan *plan, struct error *e)
{
	struct path path = format_path("%s", plan->output.path);
	char *nearest = path.text;

	if (access(nearest, F_OK) == 0 && !plan->output.overwrite)
		return fail(e, FAULT_DATA,
		            "%s: the output exists; choose another, or add --overwrite",
		            SHOW(nearest));
	do
		nearest = dirname(nearest);
	while (access(nearest, F_OK) < 0 && strlen(nearest) > 1);
	if (access(nearest, W_OK | X_OK) < 0)
		return fail_errno(e, "%s: cannot make the output there", SHOW(nearest));
	return 0;
}

int
submission_check(const struct plan *plan, struct error *e)
{
	for (size_t i = 0; i < plan->input.count; i++) {
		const char *path = plan->input.paths[i].path;
		bool is_checked = false;

		if (strcmp(path, "-") != 0 && store_prefix(path) == 0 &&
		    plan->faults.skip_bad_files == 0 &&
		    list_files(path, NULL, check_file, &is_checked, e) < 0 && !is_checked)
			return -1;
	}
	return plan->pool.prints || store_prefix(plan->output.path) > 0 ? 0 : check_output(plan, e);
}
