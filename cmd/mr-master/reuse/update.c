#include "update.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "mr-master/splitter.h"
#include "os/tree.h"
#include "seeds.h"
#include "task/pipeline.h"
#include "task/tracing.h"
#include "trace/dependencies.h"

/* With a dot, so that patterns pass over it. */
#define RECORD_NAME "/.mr-update"

static int
fingerprint_inputs(const struct task_table *l, uint64_t *fingerprint, struct error *e)
{
	struct strings argv = {0};
	struct buffer printed = {0};
	struct task_stats *m = NULL;
	int output, result = -1;
	pid_t pid;

	splitter_arguments(l->plan, 1, NULL, NULL, &argv);
	splitter_own_files(l->plan, l->watch, &argv);
	strings_add(&argv, "--fingerprint");
	if ((pid = stage_start(&argv, &m, &output, e)) > 0) {
		result = read_rest(output, "mr-split", &printed, e);
		result = stage_await(pid, m, "mr-split", e) < 0 ? -1 : result;
		close(output);
	}
	*fingerprint = result == 0 ? strtoull(buffer_string(&printed), NULL, 16) : 0;
	task_stats_destroy(m);
	buffer_free(&printed);
	strings_free(&argv);
	return result;
}

struct summing {
	size_t root_size;
	bool has_times; /* a store does not keep them exactly */
	uint64_t sum;
};

static int
add_object(const struct object *o, void *summing, struct error *e)
{
	struct summing *s = summing;
	const char *name = o->name + s->root_size;
	/* The upload to a store fills it. */
	const uint64_t size = strcmp(name, "/_SUCCESS") != 0 ? o->size : 0;

	(void)e;
	if (strcmp(name, RECORD_NAME) != 0)
		s->sum += hash_bytes(bytes_of(name), hash_number(size, s->has_times * o->modified));
	return 0;
}

/* Changes if a file of the output, or of the staged one, is written, added or removed. */
static int
sum_output(const struct committer *c, bool is_staged, uint64_t *sum, struct error *e)
{
	struct summing s = {strlen(is_staged ? c->staged : c->output), c->ops->keeps_times};
	const int result = is_staged ? list_as_objects(c->staged, add_object, &s, e)
	                             : c->ops->list(c, add_object, &s, e);

	*sum = s.sum;
	return result;
}

static uint64_t
job_fingerprint(const struct task_table *l)
{
	return plan_fingerprint(l->plan, CHANGES_PARTS, l->seeds[PHASE_REDUCE]);
}

struct checking {
	const struct task_table *table;
	struct error *error;
	enum { UNFINISHED, CURRENT, STALE } verdict;
};

static int
check_origin(const struct task_table *l, struct tsv_line *line, struct error *e)
{
	uint64_t sum;

	if (tsv_take_hex(line) != job_fingerprint(l))
		return fail(e, FAULT_DATA, SEEDS_DIFFER);
	if (tsv_take_hex(line) != l->inputs)
		return fail(e, FAULT_DATA, "the input has changed");
	if (sum_output(&l->dirs->committer, false, &sum, e) < 0)
		return -1;
	return tsv_take_hex(line) == sum ? 0 : fail(e, FAULT_DATA, "its files have been changed");
}

static void
check_line(const char *kind, struct tsv_line *line, void *checking)
{
	struct checking *c = checking;

	if ((strcmp(kind, "origin") == 0 && check_origin(c->table, line, c->error) < 0) ||
	    (strcmp(kind, "dependencies") == 0 &&
	     check_dependencies(c->table->plan, c->table->watch, tsv_take_bytes(line), c->error) <
	         0))
		c->verdict = STALE;
	else if (strcmp(kind, "end") == 0)
		c->verdict = CURRENT;
	line->bad |= c->verdict != UNFINISHED;
}

static int
check_record(const struct task_table *l, struct error *e)
{
	char *record = l->dirs->committer.ops->fetch(&l->dirs->committer, RECORD_NAME);
	struct checking c = {l, e};
	struct error ignored;

	if (journal_replay(record, check_line, &c, &ignored) < 0 || c.verdict == UNFINISHED)
		fail(e, FAULT_DATA,
		     "it was made without --update, or from a pipe, or something was left out");
	free(record);
	return c.verdict == CURRENT ? 0 : -1;
}

static bool
is_missing(const char *path)
{
	return path != NULL && access(path, F_OK) < 0;
}

bool
update_is_current(struct task_table *l)
{
	const struct plan *plan = l->plan;
	struct error e;
	bool is_current = fingerprint_inputs(l, &l->inputs, &e) == 0 &&
	                  l->dirs->committer.replaces && check_record(l, &e) == 0;

	if (is_current && (is_missing(l->watch->counters) || is_missing(l->watch->report)))
		is_current = fail(&e, FAULT_DATA, "its counters or its report are gone") == 0;
	if (l->dirs->committer.replaces && !l->watch->quiet)
		warnx("%s is %s%s", SHOW(plan->output.path),
		      is_current ? "up to date" : "made again: ", is_current ? "" : e.text);
	return is_current;
}

/* Tasks mostly have the same dependencies, which are then written once. */
static int
write_dependencies(struct task_table *l, int fd, const char *path, struct error *e)
{
	uint64_t written[VERDICTS_MOST] = {0};
	struct buffer text = {0}, line = {0};
	int result = 0;

	for (struct attempt_id task = {0}; task.phase < PHASE_COUNT; task.phase++)
		for (task.task = 0; result == 0 && is_traced(l->plan, task.phase) &&
		                    task.task < l->tasks[task.phase];
		     task.task++) {
			uint64_t hash;

			text.size = line.size = 0;
			if (!task_table_read_dependencies(l, task, &text))
				dependencies_write_unknown("its list has gone", &text);
			hash = hash_bytes(buffer_bytes(&text), 0);
			if (written[hash % LENGTH(written)] == hash)
				continue;
			written[hash % LENGTH(written)] = hash;
			tsv_add(&line, "sb", "dependencies", buffer_bytes(&text));
			result = journal_append(fd, path, buffer_bytes(&line), e);
		}
	buffer_free(&line);
	buffer_free(&text);
	return result;
}

/* It is not synced: a record that a crash has cut short has no "end", and is not believed. */
int
update_record(struct task_table *l, const char *directory, struct error *e)
{
	struct buffer lines = {0};
	uint64_t sum;
	char *path;
	int fd, result = -1;

	if (l->inputs == 0)
		return 0;
	if (sum_output(&l->dirs->committer, true, &sum, e) < 0)
		return -1;
	path = format_string("%s" RECORD_NAME, directory);
	tsv_add(&lines, "sus", "journal", (uint64_t)JOURNAL_VERSION, l->dirs->job);
	tsv_add(&lines, "sxxx", "origin", job_fingerprint(l), l->inputs, sum);
	/* A weak password could be guessed from its hash. */
	if ((fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
		fail_errno(e, "%s", SHOW(path));
	else if (journal_append(fd, path, buffer_bytes(&lines), e) == 0 &&
	         write_dependencies(l, fd, path, e) == 0)
		result = journal_append(fd, path, bytes_of("end\n"), e);
	if (fd >= 0)
		result = close_written(fd, path, result, e);
	buffer_free(&lines);
	free(path);
	return result;
}
