/* mr-split - cut inputs into pieces, and gather those into tasks. */
#include <poll.h>
#include <unistd.h>

#include "cli/program.h"
#include "os/parallel.h"
#include "os/scratch.h"
#include "os/signals.h"
#include "sort/budget.h"
#include "split/cut.h"
#include "split/examine.h"
#include "split/file_list.h"
#include "split/fingerprint.h"

static const char *
roomiest(const struct strings *directories)
{
	return directories->items[next_with_room(directories, 0, UINT64_MAX)];
}

/* Returns 0 once there are no more. */
static int
cut_batch(struct cutter *c, struct file_list *file_list, struct error *e)
{
	struct piece wholes[FILE_BATCH];
	const ssize_t count = file_list_next(file_list, wholes, FILE_BATCH, e);

	if (count <= 0)
		return (int)count;
	examine_ahead(&c->options->plan.input.format, wholes, (size_t)count);
	for (ssize_t i = 0; i < count; i++)
		if (cut_input(c, wholes[i], e) < 0)
			return -1;
	return 1;
}

static int
cut_all(struct tasks tasks, struct file_list *file_list, struct error *e)
{
	const struct options *o = tasks.options;
	/* Besides the file list, there is one record, a header, and the decoders. */
	const uint64_t spare = o->plan.resources.memory - file_list->settings.memory;
	const struct read_limits limits = {MAX(MIN(spare / 2, record_limit(SIZE_MAX)), 64 * KIB),
	                                   {spare, roomiest(&o->plan.resources.scratch)}};
	struct cutter c = {o, tasks, files_new(&o->plan.input.format, limits),
	                   file_list->total_size};
	int got;

	while ((got = cut_batch(&c, file_list, e)) > 0)
		continue;
	if (got == 0)
		got = tasks_end(&c.tasks, e) < 0 ? -1 : tasks_check_count(&c.tasks, e);
	tasks_free(&c.tasks);
	files_free(&c.files);
	return got;
}

/* A task costs a master far more than it costs to count it, so too many must be found out first. */
static int
count_and_cut(const struct options *o, struct file_list *file_list, struct error *e)
{
	struct tasks tasks = tasks_for(o, file_list->total_size);

	if ((tasks.only_counts =
	         tasks_may_be_too_many(&tasks, file_list->count, file_list->total_size))) {
		file_list_keep(file_list);
		if (cut_all(tasks, file_list, e) < 0 || file_list_rewind(file_list, e) < 0)
			return -1;
		tasks.only_counts = false;
	}
	return cut_all(tasks, file_list, e);
}

static int
run(struct options *o, struct error *e)
{
	struct file_list file_list;
	int result;

	/* No pipe is read on behalf of a job that has gone, even if it went before we started. */
	if (meter_is_shared()) {
		end_with_parent(SIGKILL);
		if (poll(&(struct pollfd){STDOUT_FILENO}, 1, 0) > 0)
			return fail(e, FAULT_SYSTEM, "the job has ended");
	}
	if (o->fingerprint)
		return print_fingerprint(o, e);
	if (o->plan.input.pieces != NULL)
		return send_file(strcmp(o->plan.input.pieces, "-") == 0 ? "/dev/stdin"
		                                                        : o->plan.input.pieces,
		                 STDOUT_FILENO, "standard output", e);
	result = file_list_make(&file_list, o, e) < 0 ? -1 : count_and_cut(o, &file_list, e);
	file_list_free(&file_list);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    SPLIT,
	    "[OPTION...] PATH...",
	    "Cut files, directories and patterns into pieces, and print a line for each.",
	    "mr-split -s 64M logs/ | mr-map -m ./parse",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
