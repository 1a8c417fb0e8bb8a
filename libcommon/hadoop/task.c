#include "hadoop/task.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "hadoop/aggregator.h"
#include "hadoop/collector.h"
#include "hadoop/records.h"
#include "hadoop/selection.h"
#include "hadoop/shuffle.h"
#include "os/sink.h"
#include "task/pipeline.h"

static const char *
variable(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value != NULL ? value : otherwise;
}

/* These alone are set under their old names too. Takes the value. */
static void
set_both(struct hadoop_task *t, const char *name, const char *old_name, char *value)
{
	const char *const names[] = {name, old_name};

	for (size_t i = 0; i < LENGTH(names); i++) {
		properties_set(t->properties, names[i], value, FROM_OPTION);
		add_variable(&t->settings, names[i], value);
	}
	free(value);
}

static void
describe_attempt(struct hadoop_task *t)
{
	const char *job = property(t->properties, "mapreduce.job.id", "job_local0_0001"),
	           *file = getenv("MR_INPUT_FILE");
	const unsigned long number = strtoul(variable("MR_PARTITION", "0"), NULL, 10);
	char *task = format_string("%s_%c_%06lu", job + strcspn(job, "_"),
	                           t->role == ROLE_REDUCE ? 'r' : 'm', number);

	set_both(t, "mapreduce.job.id", "mapred.job.id", copy_string(job));
	set_both(t, "mapreduce.task.id", "mapred.tip.id", format_string("task%s", task));
	set_both(t, "mapreduce.task.attempt.id", "mapred.task.id",
	         format_string("attempt%s_%s", task, variable("MR_ATTEMPT", "0")));
	set_both(t, "mapreduce.task.ismap", "mapred.task.is.map",
	         copy_string(t->role == ROLE_REDUCE ? "false" : "true"));
	set_both(t, "mapreduce.task.partition", "mapred.task.partition",
	         format_string("%lu", number));
	set_both(t, "mapreduce.task.output.dir", "mapred.work.output.dir",
	         format_string("file:%s", variable("MR_OUTPUT_DIR", ".")));
	if (file != NULL) {
		set_both(t, "mapreduce.map.input.file", "map.input.file",
		         format_string("%s%s", *file == '/' ? "file:" : "", file));
		set_both(t, "mapreduce.map.input.start", "map.input.start",
		         copy_string(variable("MR_INPUT_OFFSET", "0")));
		set_both(t, "mapreduce.map.input.length", "map.input.length",
		         copy_string(variable("MR_INPUT_LENGTH", "0")));
	}
	t->part_path = format_string("%s/part-%05lu%s", variable("MR_OUTPUT_DIR", "."), number,
	                             codec_endings[t->setup->codec]);
	free(task);
}

void
task_report(const struct hadoop_task *t, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	for (char *newline = text; (newline = strchr(newline, '\n')) != NULL;)
		*newline = ' ';
	fprintf(stderr, "%s%s\n", t->setup->reporter, text);
}

static void
report_count(const struct hadoop_task *t, const char *name, uint64_t count)
{
	task_report(t, "counter:" FRAMEWORK_GROUP ",%s,%" PRIu64, name, count);
}

int
find_program(const struct hadoop_task *t, char **name, struct error *e)
{
	char *path, *unshipped = format_string("%s/%s", t->setup->caller, *name);
	struct stat st;
	const char *file = stat(*name, &st) == 0 ? *name : unshipped;
	const bool is_file = stat(file, &st) == 0 && S_ISREG(st.st_mode);

	if (is_file && access(file, X_OK) < 0)
		chmod(file, st.st_mode | S_IXUSR);
	path = is_file ? format_string("%s%s", strchr(file, '/') != NULL ? "" : "./", file)
	               : search_path(*name);
	free(unshipped);
	if (path == NULL)
		return fail(e, FAULT_UNRUNNABLE, "%s: no such program, here or on PATH",
		            SHOW(*name));
	free(*name);
	*name = path;
	return 0;
}

int
task_collect(struct hadoop_task *t, struct pairs *output, struct error *e)
{
	return collect(t->setup, t->role, output, t->part_path, &t->output_count, e);
}

static bool
input_is_empty(void)
{
	struct pollfd input = {STDIN_FILENO, POLLIN, 0};

	return poll(&input, 1, -1) == 1 && input.revents == POLLHUP;
}

/* A reducer that gets no records must succeed, but what it prints and counts is dropped. */
static int
run_for_nothing(const struct hadoop_task *t, struct command command, struct error *e)
{
	struct sink nowhere = {
	    .fd = open_file("/dev/null", O_WRONLY, e), .name = "/dev/null", .counter = NO_COUNTER};
	struct error ignored;
	char log[32];
	int result;

	command.err = memfd_create("log", MFD_CLOEXEC);
	snprintf(log, sizeof log, "/proc/self/fd/%d", command.err);
	result = nowhere.fd < 0 || sink_filter(&nowhere, &command, NULL, e) < 0
	             ? -1
	             : collect_nothing(t->setup, t->part_path, e);
	if (result < 0 && send_file(log, STDERR_FILENO, "standard error", &ignored) < 0)
		fail_at(e, "its standard error is lost");
	close_fd(&command.err);
	close_fd(&nowhere.fd);
	return result;
}

static int
pump(struct hadoop_task *t, const struct command *command, struct pairs *input, struct error *e)
{
	const struct actor *actor = &t->setup->actors[t->role];
	struct wire_writer fed = wire_writer(input, &actor->in);
	struct wire_reader printed;
	struct filter filter;
	int result;

	if (t->role == ROLE_REDUCE && input_is_empty())
		return run_for_nothing(t, *command, e);
	if (filter_start(&filter, command,
	                 setup_feeds_directly(t->setup, t->role) ? NULL : &fed.stream, e) < 0)
		return -1;
	wire_reader_start(&printed, &filter.source, &actor->out);
	result = task_collect(t, &printed.pairs, e);
	filter_close(&filter);
	wire_reader_free(&printed);
	buffer_free(&fed.chunk);
	return result;
}

static int
run_command(struct hadoop_task *t, struct pairs *input, struct error *e)
{
	static const char *const roles[] = {"mapper", "combiner", "reducer"};
	struct command_rules rules = {.is_bare = true};
	struct strings words = {0};
	struct buffer text = {0};
	int result;

	memset(rules.ok_status, t->setup->ignores_status, sizeof rules.ok_status);
	split_command(t->setup->actors[t->role].text, &words);
	result = words.count > 0 ? find_program(t, &words.items[0], e)
	                         : fail(e, FAULT_UNRUNNABLE, "the command is empty");
	if (result == 0) {
		print_arguments(&words, &text);
		result = pump(t,
		              &(struct command){roles[t->role], buffer_string(&text), &rules,
		                                &t->settings, .out = -1, .err = -1},
		              input, e);
	}
	buffer_free(&text);
	strings_free(&words);
	return result;
}

static int
act(struct hadoop_task *t, struct pairs *input, pipes_runner *run_pipes, struct error *e)
{
	const struct actor *actor = &t->setup->actors[t->role];
	struct selector selected = selector(input, actor->text, t->setup->select_separator);
	struct aggregator aggregated = aggregator(input);
	int result;

	if (actor->kind == ACT_COMMAND)
		result = run_command(t, input, e);
	else if (actor->kind == ACT_PIPES)
		result = run_pipes != NULL
		             ? run_pipes(t, input, e)
		             : fail(e, FAULT_UNRUNNABLE, "a Pipes program needs mr-pipes");
	else
		result = task_collect(t,
		                      actor->kind == ACT_SELECT      ? &selected.pairs
		                      : actor->kind == ACT_AGGREGATE ? &aggregated.pairs
		                                                     : input,
		                      e);
	if (result == 0 && actor->kind == ACT_AGGREGATE)
		report_count(t, "Reduce input groups", aggregated.groups);
	aggregator_free(&aggregated);
	selector_free(&selected);
	return result;
}

static int
map(struct hadoop_task *t, struct source *raw, pipes_runner *run_pipes, struct error *e)
{
	const struct setup *s = t->setup;
	struct unpacker *unpacker;
	struct records records;
	int result =
	    decode_by_name(s->reads_lines || s->own_reader ? "" : variable("MR_INPUT_FILE", ""),
	                   &raw, &unpacker, e);

	records_start(&records, s, raw, strtoull(variable("MR_INPUT_OFFSET", "0"), NULL, 10));
	if (result == 0)
		result = act(t, &records.pairs, run_pipes, e);
	if (result == 0 && !s->reads_lines)
		report_count(t, "Map input records", records.count);
	records_free(&records);
	unpack_close(unpacker);
	return result;
}

static int
reduce(struct hadoop_task *t, struct source *lines, pipes_runner *run_pipes, struct error *e)
{
	struct shuffle_reader shuffled;
	int result;

	shuffle_reader_start(&shuffled, t->setup, lines);
	result = act(t, &shuffled.pairs, run_pipes, e);
	shuffle_reader_free(&shuffled);
	return result;
}

int
task_run(struct properties *p, enum role role, pipes_runner *run_pipes, struct error *e)
{
	struct fd_source input = fd_source(STDIN_FILENO, "standard input");
	struct setup setup;
	struct hadoop_task t = {&setup, p, role};
	int result = setup_read(&setup, p, e);

	if (result == 0) {
		describe_attempt(&t);
		result = (role == ROLE_MAP ? map : reduce)(&t, &input.source, run_pipes, e);
	}
	if (result == 0 && role != ROLE_COMBINE)
		report_count(&t, role == ROLE_MAP ? "Map output records" : "Reduce output records",
		             t.output_count);
	strings_free(&t.settings);
	free(t.part_path);
	setup_free(&setup);
	return result;
}
