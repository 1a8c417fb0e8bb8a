/*
 * A child sorts and writes, so that a signal to the master can end it at any point. It counts as
 * one map and one reducer. If it fails before anything is printed, files are read again by ordinary
 * tasks, which retry and report as usual. After that another child is run: it has the same pieces,
 * checks that their files are unchanged, and so makes the same bytes, of which those that are out
 * are passed over. A pipe cannot be read again.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "commit.h"
#include "direct.h"
#include "key_check.h"
#include "os/machine.h"
#include "os/signals.h"
#include "os/tree.h"
#include "stage/sort.h"
#include "task/pipeline.h"

/* It lies in memory that the master and the child share. */
struct sort_job {
	struct task_table *table;
	const char *pipe; /* the input, or NULL if it is the pieces */
	struct buffer pieces;
	uint64_t packed; /* how many bytes of those are */
	struct assignment reducer;

	struct task_stats stats[PHASE_COUNT];
	_Atomic enum phase phase;
	double ended[PHASE_COUNT];
};

/* For files that are sorted to standard output. After a signal its thread may block for ever. */
static struct relay relay = {{-1, -1}, -1};

static bool
needs_tasks(const struct plan *plan, const struct watch *watch)
{
	const struct plan_faults *f = &plan->faults;

	return has_command(plan, PHASE_MAP) || has_command(plan, PHASE_REDUCE) ||
	       plan->reducers == 0 || plan->reducers == REDUCERS_AUTO || is_clustered(plan) ||
	       plan->pool.directory != NULL || plan->input.pieces != NULL ||
	       plan->input.split_size + plan->input.split_records > 0 || plan->output.resume ||
	       plan->output.reuse != NULL || plan->resources.sort_buffer > 0 ||
	       plan->resources.memory < DIRECT_LEAST_MEMORY ||
	       f->skip_bad + f->skip_bad_files > 0 ||
	       f->max_failed[PHASE_MAP] + f->max_failed[PHASE_REDUCE] > 0 || watch->keep ||
	       watch->wrap != NULL || watch->debug_script != NULL || watch->http != NULL;
}

/* On standard output, ranges one after another are all the lines in order. */
static uint32_t
partitions_to_make(const struct plan *plan)
{
	return plan->output.path == NULL && plan->output.compression == COMPRESS_NONE &&
	               plan->spec.partitioner == PARTITION_RANGE
	           ? 1
	           : plan->spec.partitions;
}

/* Several parts are written by one thread, which will not do for input of any size. */
static bool
can_write(const struct plan *plan, uint32_t partitions, bool is_small)
{
	if (partitions == 1)
		return true;
	if (plan->output.path == NULL)
		return partitions <= DIRECT_MERGES_MOST &&
		       (is_small || plan->output.compression == COMPRESS_NONE);
	return is_small && !plan->output.by_key && !plan->output.no_empty_parts;
}

static const char *
only_pipe(const struct plan_input *in)
{
	const char *path = in->count > 0 ? in->paths->path : "-";
	struct stat st;

	if (in->count > 1 || (in->count == 1 && in->paths->is_list) ||
	    (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &st) : stat(path, &st)) < 0)
		return NULL;
	return S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode) ? path : NULL;
}

static bool
take_small_files(struct sort_job *j)
{
	struct buffer copy = {0};
	struct tsv_line line;
	struct piece p;

	if (!direct_split(j->table, (struct split_sizes){.size = SPLIT_NEVER}, &j->pieces))
		return false;
	buffer_set(&copy, buffer_bytes(&j->pieces));
	for (char *next = copy.data;
	     tsv_next_line(&next, copy.data + copy.size, &line) && piece_read(&line, &p);) {
		j->stats[PHASE_MAP].total += piece_unpacked_size(&p);
		j->packed += p.kind != PIECE_TEXT ? p.length : 0;
	}
	buffer_free(&copy);
	return j->packed <= DIRECT_PACKED_MOST;
}

static int
write_output(struct sort_job *j, struct stage s, struct error *e)
{
	const struct assignment *a = &j->reducer;
	const bool has_files =
	    s.plan->output.path != NULL && (a->parts > 1 || s.plan->output.by_key);
	char *side_files = format_string("%s" SIDE_FILES, a->results);
	int result = has_files ? make_directories(side_files, e) : 0;

	s.context = (struct command_context){&j->stats[PHASE_REDUCE], .side_files = side_files};
	s.counts_keys = watch_counts_keys(j->table->dirs->watch, s.plan);
	s.sync = s.plan->output.path != NULL;
	s.out = s.sync ? -1 : STDOUT_FILENO;
	s.out_name = s.sync ? a->output : "standard output";
	s.parts = s.sync && a->parts > 1 ? a->parts : 0;
	if (result == 0 && s.parts > 0)
		result = write_file(a->output, bytes_of(""), e);
	for (s.partition = 0; result == 0 && s.partition < s.partitions;
	     s.partition += MAX(s.parts, 1))
		result = stage_reduce(&s, e);
	free(side_files);
	return result;
}

static int
sort_and_write(struct sort_job *j, struct error *e)
{
	const struct plan *plan = j->table->plan;
	struct stage s = stage_new(plan, &j->stats[PHASE_MAP]);
	struct fd_source pipe = {.fd = STDIN_FILENO};
	const struct direct_limits limits = direct_limits(plan, j->packed > 0);
	struct sorted_input sorted;

	s.memory.sort = attempts_memory(plan, false);
	s.memory.decode = limits.decode;
	s.scratch = &j->table->dirs->work.directories;
	s.partitions = j->reducer.partitions;
	s.threads = j->reducer.slots;
	if (j->pipe == NULL)
		s.input = list_in_memory(buffer_bytes(&j->pieces));
	else if (strcmp(j->pipe, "-") != 0 && (pipe.fd = open_file(j->pipe, O_RDONLY, e)) < 0)
		return -1;
	else
		pipe = patient_source(pipe.fd, "it");
	/* Unlike those of tasks, these two pipes are all that the job has, and can be wide. */
	if (j->pipe != NULL) {
		fcntl(pipe.fd, F_SETPIPE_SZ, (int)MIB);
		fcntl(STDOUT_FILENO, F_SETPIPE_SZ, (int)MIB);
	}
	if (stage_sort(&s, limits, j->pipe != NULL ? &pipe.source : NULL, j->pipe, &sorted, e) < 0)
		return -1;
	j->ended[PHASE_MAP] = machine_time();
	j->phase = PHASE_REDUCE;
	s.input.name = NULL;
	s.threads = direct_merge_threads(s.threads, s.context.stats->counters[MAP_OUTPUT_BYTES]);
	s.sorted = &sorted.sorter;
	s.memory.reduce = s.memory.sort - sorted.sorter.memory_held;
	return write_output(j, s, e);
}

/* It must not hold the job's locks, and it leaves its memory for the kernel to free. */
static _Noreturn void
become_sorter(struct sort_job *j, pid_t master)
{
	const struct job_dirs *dirs = j->table->dirs;
	struct error e = {0};

	end_with_parent(SIGKILL);
	close(dirs->committer.lock);
	for (size_t i = 0; i < dirs->work.directories.count; i++)
		close(dirs->work.locks[i]);
	close_fd(&relay.pipe[0]);
	if (getppid() != master || (relay.pipe[1] >= 0 && dup2(relay.pipe[1], STDOUT_FILENO) < 0))
		_exit(EXIT_FAILURE);
	if (sort_and_write(j, &e) == 0)
		_exit(EXIT_SUCCESS);
	task_stats_fail(j->stats, &e);
	_exit(EXIT_FAILURE);
}

static void
draw_progress(struct progress *bar, const struct sort_job *j)
{
	const enum phase phase = j->phase;
	const _Atomic uint64_t *counts = j->stats[PHASE_MAP].counters;
	const double reduced = (double)j->stats[PHASE_REDUCE].counters[REDUCE_INPUT_RECORDS] /
	                       (double)MAX(counts[MAP_OUTPUT_RECORDS], 1);

	progress_draw(bar,
	              &(struct job_progress){{{1, phase, !phase, phase}, {1, 0, phase, reduced}},
	                                     counts[MAP_INPUT_BYTES],
	                                     phase});
}

static int
await_sorter(struct sort_job *j, pid_t pid, int signals, struct job_ending *ending, struct error *e)
{
	struct progress bar = progress_for(j->table->dirs->watch);

	/* The output would run into the bar. */
	bar.wanted &= j->table->plan->output.path != NULL || !isatty(STDOUT_FILENO);
	while (ending->caught == 0 && (relay.busy || !child_has_ended(pid))) {
		struct pollfd ready[] = {{signals, POLLIN}, {relay.done, POLLIN}};

		if (poll(ready, LENGTH(ready), TICK_MILLISECONDS) == 0)
			draw_progress(&bar, j);
		if (ready[1].revents != 0)
			relay_close(&relay);
		for (int caught; (caught = next_signal(signals)) != 0;)
			ending->caught = caught != SIGCHLD ? caught : ending->caught;
	}
	progress_erase(&bar);
	if (ending->caught == 0 && !relay.failed)
		return stage_await(pid, j->stats, "the process that sorts", e);
	child_end(&pid);
	if (ending->caught != 0)
		return fail(e, FAULT_SYSTEM, "interrupted");
	*e = relay.error;
	return -1;
}

static int
attempt_sort(struct sort_job *j, int signals, struct job_ending *ending, struct error *e)
{
	const bool relays = j->pipe == NULL && j->table->plan->output.path == NULL;
	const uint64_t size = j->stats[PHASE_MAP].total;
	const pid_t master = getpid();
	pid_t pid;

	memset(j->stats, 0, sizeof j->stats);
	j->stats[PHASE_MAP].total = size;
	j->phase = PHASE_MAP;
	if ((pid = relays && relay_open(&relay, e) < 0 ? -1 : child_fork(e)) == 0)
		become_sorter(j, master);
	if (pid > 0 && (!relays || relay_start(&relay, e) == 0))
		return await_sorter(j, pid, signals, ending, e);
	child_end(&pid);
	relay_close(&relay);
	return -1;
}

static int
commit_phase(struct sort_job *j, enum phase phase, double started, struct error *e)
{
	struct task_table *t = j->table;
	struct outcome outcome = {
	    {phase}, ENDED_DONE, .cause = "", "", (uint64_t)((j->ended[phase] - started) * 1000)};
	struct assignment a = j->reducer;
	int result;

	a.id.phase = phase;
	t->tasks[phase] = 1;
	counters_add_stats(&outcome.counters, &j->stats[phase]);
	result =
	    record_start(t, &a, e) < 0 || JOURNAL(t->dirs, e, RECORD_ENDED, .ended = outcome) < 0
	        ? -1
	        : commit_attempt(t, &outcome, 0, e);
	counters_free(&outcome.counters);
	return result;
}

static int
run_sorter(struct sort_job *j, int signals, struct job_ending *ending, struct error *e)
{
	struct task_table *t = j->table;
	const struct plan_faults *f = &t->plan->faults;
	const double started = machine_time();

	for (uint64_t tried = 1; attempt_sort(j, signals, ending, e) < 0; tried++) {
		const bool is_bad_input = e->fault == FAULT_DATA || e->fault == FAULT_MEMORY;

		remove_results(t, attempt_paths(t, j->reducer.id));
		if (ending->caught != 0 || j->pipe != NULL || relay.failed)
			return -1;
		/* What is wrong with the data is met again by a task, whose report is the usual
		 * one. */
		if (relay.sent == 0)
			return is_bad_input || f->attempts[j->phase] > 1 ? DIRECT_DECLINED : -1;
		if (is_bad_input || tried >= f->attempts[PHASE_REDUCE])
			return -1;
	}
	j->ended[PHASE_REDUCE] = machine_time();
	t->parts_per_task = j->reducer.parts;
	return commit_phase(j, PHASE_MAP, started, e) < 0 ||
	               commit_phase(j, PHASE_REDUCE, j->ended[PHASE_MAP], e) < 0
	           ? -1
	           : check_key_fields(t, e);
}

int
direct_sort(struct task_table *t, int signals, struct job_ending *ending, struct error *e)
{
	const struct plan *plan = t->plan;
	const uint32_t partitions = partitions_to_make(plan);
	const struct attempt_id reducer = {PHASE_REDUCE};
	int result = DIRECT_DECLINED;

	if (needs_tasks(plan, t->dirs->watch))
		return result;

	struct sort_job *j =
	    mmap(NULL, sizeof *j, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct paths p = attempt_paths(t, reducer);

	j = require_memory(j == MAP_FAILED ? NULL : j);
	j->table = t;
	j->pipe = only_pipe(&plan->input);
	j->reducer = (struct assignment){reducer,
	                                 attempts_memory(plan, false),
	                                 (uint32_t)job_slots(plan),
	                                 partitions,
	                                 .input = "",
	                                 p.output,
	                                 p.results,
	                                 p.work,
	                                 "",
	                                 .parts = partitions};
	if (can_write(plan, partitions, j->pipe == NULL) &&
	    (j->pipe != NULL || take_small_files(j)))
		result = run_sorter(j, signals, ending, e);
	buffer_free(&j->pieces);
	munmap(j, sizeof *j);
	paths_free(&p);
	return result;
}
