#include "task_table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "mr-master/reuse/renames.h"
#include "mr-master/reuse/seeds.h"
#include "os/lockdir.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "task/tracing.h"

struct task_entry *
task_entry(struct task_table *l, struct attempt_id id)
{
	const struct task_entry blank = {0};

	while (l->allocated[id.phase] <= id.task)
		APPEND(l->entries[id.phase], l->allocated[id.phase], blank);
	return &l->entries[id.phase][id.task];
}

enum phase
task_table_last_phase(const struct task_table *l)
{
	return l->plan->reducers == 0 ? PHASE_MAP : PHASE_REDUCE;
}

/* An output that was lost with its worker is still on that machine's disk. */
static bool
may_come_back(const struct task_table *l, struct attempt_id id)
{
	return is_clustered(l->plan) && !task_table_keeps_output(l, id);
}

static void
recall(const char *kind, struct tsv_line *line, void *table)
{
	const bool is_commit = strcmp(kind, "commit") == 0;
	struct task_table *l = table;
	struct commit commit = {0};
	struct task_entry *entry;

	for (enum phase phase = 0; strcmp(kind, "seeds") == 0 && phase < PHASE_COUNT; phase++)
		l->takeover.earlier[phase] =
		    (struct earlier_run){EARLIER_KNOWN, tsv_take_hex(line)};
	if (is_commit)
		commit = commit_read(line);
	else if (strcmp(kind, "run") == 0 || strcmp(kind, "revoke") == 0)
		commit.id = take_attempt(line);
	else
		return;
	entry = task_entry(table, commit.id);
	entry->first_attempt = MAX(entry->first_attempt, commit.id.number + 1);
	if (is_commit || (strcmp(kind, "revoke") == 0 && !may_come_back(l, commit.id))) {
		entry->commit = commit;
		entry->offered = is_commit && !line->bad;
	}
}

/* The seeds are recorded only so that a later run can say why it starts afresh. */
static int
record_seeds(struct task_table *l, struct error *e)
{
	struct buffer line = {0};
	int result;

	choose_seeds(l->plan, l->seeds);
	tsv_add(&line, "sxx", "seeds", l->seeds[PHASE_MAP], l->seeds[PHASE_REDUCE]);
	result = job_dirs_record(l->dirs, buffer_bytes(&line), e);
	buffer_free(&line);
	return result;
}

int
task_table_open(struct task_table *l, struct job_dirs *dirs, struct error *e)
{
	const struct plan *plan = dirs->plan;

	*l = (struct task_table){dirs,
	                         plan,
	                         dirs->watch,
	                         .partitions = plan->spec.partitions,
	                         .parts_per_task = 1,
	                         .reuse_lock = -1};
	for (enum phase phase = 0; dirs->resumed && phase < PHASE_COUNT; phase++)
		l->takeover.earlier[phase].kind = EARLIER_UNTRACED;
	if ((dirs->resumed && journal_replay(dirs->journal, recall, l, e) < 0) ||
	    ((plan->output.path != NULL || plan->output.reuse != NULL) && record_seeds(l, e) < 0))
		return -1;
	if (plan->output.reuse != NULL &&
	    (l->reuse_lock = reuse_open(plan->output.reuse, l->seeds[PHASE_MAP],
	                                &l->takeover.earlier[PHASE_MAP], &l->reuse, e)) < 0)
		return -1;
	for (struct attempt_id map = {PHASE_MAP};
	     is_clustered(plan) && map.task < l->allocated[PHASE_MAP]; map.task++)
		l->unclaimed += task_entry(l, map)->offered && !task_table_keeps_output(l, map) &&
		                !task_table_checks_out(l, map);
	return 0;
}

void
task_table_close(struct task_table *l, bool succeeded)
{
	if (l->reuse_lock >= 0) {
		uint64_t *used = succeeded ? allocate(l->tasks[PHASE_MAP], sizeof *used) : NULL;

		for (uint32_t i = 0; succeeded && i < l->tasks[PHASE_MAP]; i++)
			used[i] = l->entries[PHASE_MAP][i].commit.fingerprint;
		reuse_prune(l->reuse, used, l->tasks[PHASE_MAP]);
		free(used);
	}
	lockdir_release(l->reuse, &l->reuse_lock);
	free(l->reuse);
	takeover_free(&l->takeover);
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		free(l->entries[phase]);
}

char *
task_table_pieces_path(const struct task_table *l, uint32_t task)
{
	return format_string("%s/%s" PIECES_ENDING, l->dirs->work.directories.items[0],
	                     task_name((struct attempt_id){PHASE_MAP, task}).text);
}

static char *
list_path(const struct task_table *l)
{
	return format_string("%s/segments.%" PRIu32, l->dirs->work.directories.items[0], l->list);
}

static bool
is_reused(const struct task_table *l, struct attempt_id id)
{
	return l->reuse != NULL && id.phase == PHASE_MAP;
}

bool
task_table_shares_task(const struct task_table *l, struct attempt_id id)
{
	return id.phase == PHASE_REDUCE && l->parts_per_task > 1;
}

bool
task_table_keeps_output(const struct task_table *l, struct attempt_id id)
{
	return id.phase == task_table_last_phase(l) || is_reused(l, id);
}

bool
task_table_is_staged(const struct task_table *l, struct attempt_id id)
{
	return l->dirs->committer.staging != NULL && id.phase == task_table_last_phase(l) &&
	       !is_reused(l, id);
}

/* results is NULL for where an attempt writes. */
static struct paths
paths_with(const struct task_table *l, struct attempt_id id, char *results)
{
	const struct job_dirs *dirs = l->dirs;
	const struct name name = attempt_name(id);
	struct paths p = {id.phase == PHASE_MAP ? task_table_pieces_path(l, id.task) : list_path(l),
	                  .results = results};

	p.work = format_string(
	    "%s/%s",
	    dirs->work.directories.items[(id.task + id.number) % dirs->work.directories.count],
	    name.text);
	if (p.results == NULL && is_reused(l, id))
		p.results = reuse_attempt_path(l->reuse, dirs->job, id);
	else if (p.results == NULL)
		p.results = dirs->committer.staging != NULL
		                ? format_string("%s/%s", dirs->committer.staging, name.text)
		                : format_string("%s" RESULTS_ENDING, p.work);
	if (task_table_keeps_output(l, id))
		p.output = format_string("%s" OUTPUT_NAME, p.results);
	else
		p.output = format_string("%s" SEGMENT_ENDING, p.work);
	return p;
}

struct paths
task_table_paths(struct task_table *l, struct attempt_id id)
{
	return paths_with(l, id, NULL);
}

struct paths
task_table_committed_paths(struct task_table *l, struct attempt_id task)
{
	const struct commit *commit = &task_entry(l, task)->commit;

	return paths_with(l, commit->id,
	                  is_reused(l, task) ? reuse_entry_path(l->reuse, commit->fingerprint)
	                                     : NULL);
}

void
paths_free(struct paths *p)
{
	free(p->input);
	free(p->output);
	free(p->results);
	free(p->work);
}

struct stamping {
	size_t root_size;
	uint64_t sum; /* since files come in no set order */
};

static int
stamp_file(const char *path, const struct stat *st, void *stamping, struct error *e)
{
	struct stamping *s = stamping;

	(void)e;
	if (!S_ISDIR(st->st_mode) && strcmp(path + s->root_size, REUSE_RECORD) != 0)
		s->sum += write_stamp(st, hash_bytes(bytes_of(path + s->root_size), 0));
	return 0;
}

/* A number that changes if any of an attempt's files is written or removed. Frees p. */
static uint64_t
stamp(struct paths p, uint32_t holder)
{
	struct stamping results = {strlen(p.results), 0};
	struct error ignored;
	struct stat st;
	bool walked = tree_walk(p.results, stamp_file, &results, &ignored) == 0;
	uint64_t stamp = holder > 0                  ? hash_number(results.sum, walked)
	                 : lstat(p.output, &st) == 0 ? write_stamp(&st, results.sum + walked)
	                                             : 0;

	paths_free(&p);
	return stamp;
}

bool
task_table_checks_out(struct task_table *l, struct attempt_id task)
{
	const uint64_t expected = task_entry(l, task)->commit.stamp;

	return expected != 0 &&
	       stamp(task_table_committed_paths(l, task), task_entry(l, task)->holder) == expected;
}

int
task_table_verify(struct task_table *l, struct attempt_id task, struct error *e)
{
	struct paths p;

	if (task_table_checks_out(l, task))
		return 0;
	p = task_table_committed_paths(l, task);
	fail(e, FAULT_SYSTEM, "%s: it was changed or removed while the job ran", SHOW(p.results));
	paths_free(&p);
	return -1;
}

static int
write_list(struct task_table *l, struct error *e)
{
	char *path = list_path(l);
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, e), result = fd < 0 ? -1 : 0;
	struct buffer line = {0};

	for (struct attempt_id map = {PHASE_MAP}; result == 0 && map.task < l->tasks[PHASE_MAP];
	     map.task++) {
		struct paths p;

		if (!task_entry(l, map)->committed)
			continue;
		p = task_table_committed_paths(l, map);
		line.size = 0;
		tsv_add(&line, "s", p.output);
		result = write_fully(fd, path, buffer_bytes(&line), e);
		paths_free(&p);
	}
	l->list_written = result == 0;
	buffer_free(&line);
	close_fd(&fd);
	free(path);
	return result;
}

static void
remove_results(const struct task_table *l, struct paths p)
{
	if (!l->watch->keep)
		unlink(p.output);
	tree_remove(p.results);
	paths_free(&p);
}

/* A journal that lost its end in a crash has forgotten attempts whose files are still there. */
static void
remove_namesake(struct task_table *l, struct attempt_id id)
{
	static const char *const endings[] = {TEMPORARY_ENDING, LOG_ENDING, DEBUG_ENDING};
	struct paths p = task_table_paths(l, id);

	for (size_t i = 0; i < LENGTH(endings); i++) {
		char *path = format_string("%s%s", p.work, endings[i]);

		tree_remove(path);
		free(path);
	}
	remove_results(l, p);
}

int
task_table_prepare(struct task_table *l, struct attempt_id id, struct error *e)
{
	if (l->dirs->resumed)
		remove_namesake(l, id);
	if (id.phase == PHASE_MAP || is_clustered(l->plan))
		return 0;
	if (!l->list_written && write_list(l, e) < 0)
		return -1;

	task_entry(l, id)->list = l->list;
	return 0;
}

/* A map that is being run again counts as it was: if it comes out otherwise, reducers are revoked.
 */
static uint64_t
list_fingerprint(struct task_table *l)
{
	if (l->list_fingerprint != 0)
		return l->list_fingerprint;
	l->list_fingerprint = l->seeds[PHASE_REDUCE];
	for (uint32_t i = 0; i < l->tasks[PHASE_MAP]; i++) {
		const struct task_entry *map = &l->entries[PHASE_MAP][i];

		if (!map->abandoned)
			l->list_fingerprint =
			    hash_number(map->commit.digest,
			                hash_number(map->commit.fingerprint, l->list_fingerprint));
	}
	return l->list_fingerprint;
}

/* With -R auto, the number of partitions is not known when the pieces are. */
static uint64_t
whole_fingerprint(struct task_table *l, struct attempt_id id)
{
	return hash_number(l->plan->reducers == 0 ? 0 : l->partitions,
	                   id.phase == PHASE_MAP ? task_entry(l, id)->fingerprint
	                                         : list_fingerprint(l) + l->parts_per_task - 1);
}

/* The job's server finds a segment by its attempt's name. */
static int
link_reused(struct task_table *l, struct attempt_id id, struct error *e)
{
	struct paths p;
	char *link;
	int result;

	if (!is_reused(l, id) || !is_clustered(l->plan))
		return 0;
	p = task_table_committed_paths(l, id);
	link = format_string("%s" SEGMENT_ENDING, p.work);
	unlink(link);
	result = link_or_copy(p.output, link, e);
	free(link);
	paths_free(&p);
	return result;
}

/* lines is what the journal is to have before the commit. */
static int
record_commit(struct task_table *l, struct attempt_id id, struct buffer *lines, struct error *e)
{
	struct task_entry *entry = task_entry(l, id);
	int result;

	entry->committed = true;
	entry->committed_as = id.number;
	entry->fetch_failures = 0;
	l->list_fingerprint *= id.phase != PHASE_MAP;
	commit_write(&entry->commit, lines);
	result = link_reused(l, id, e) < 0 ? -1 : job_dirs_record(l->dirs, buffer_bytes(lines), e);
	buffer_free(lines);
	return result;
}

bool
task_table_read_dependencies(struct task_table *l, struct attempt_id task, struct buffer *to)
{
	struct paths p = task_table_committed_paths(l, task);
	char *path = format_string("%s" DEPENDENCIES_NAME, p.results);
	struct error ignored;
	const bool found = read_file(path, to, &ignored) == 0;

	free(path);
	paths_free(&p);
	return found;
}

static const char *
why_none_was_found(const struct task_table *l, struct attempt_id id, bool was_finished)
{
	const struct earlier_run *earlier = &l->takeover.earlier[id.phase];

	if (earlier->kind == EARLIER_UNTRACED)
		return "the earlier run did not record what it depended on";
	if (!was_finished && !is_reused(l, id))
		return "not finished before";
	if (earlier->seed != l->seeds[id.phase])
		return SEEDS_DIFFER;
	return id.phase == PHASE_MAP ? "new or changed input" : "the maps' output has changed";
}

static bool
has_same_input(const struct task_table *l, struct attempt_id id, struct reuse_record *record)
{
	const struct input_state earlier = record->input;

	if (input_state(l, id.task, false).names == earlier.names)
		return true;
	/* What was left out is listed under the file's old name. */
	if (earlier.digest == 0 ||
	    record->commit.skipped_records + record->commit.skipped_files > 0)
		return false;
	record->input = input_state(l, id.task, true);
	return record->input.digest == earlier.digest &&
	       reuse_amend(l->reuse, record, &(struct error){0}) == 0;
}

/*
 * Returns "" if the task's dependencies stand, and otherwise what has changed; or NULL, with the
 * dependencies in to_check, if another machine has to say.
 */
static const char *
judge_dependencies(struct task_table *l, struct attempt_id id, bool runs_here,
                   struct buffer *to_check)
{
	uint64_t hash;
	struct error e;

	if (!task_table_read_dependencies(l, id, to_check))
		return "the earlier run was not started with --resume, so its commands were not "
		       "traced";
	if (to_check->size > MESSAGE_MOST / 4 && !runs_here)
		return "a command used too many files to have another machine check them";
	hash = hash_bytes(buffer_bytes(to_check), 0);
	if (runs_here && takeover_verdict(&l->takeover, hash) == NULL)
		takeover_judge(&l->takeover, hash,
		               check_dependencies(l->plan, l->watch, buffer_bytes(to_check), &e) < 0
		                   ? e.text
		                   : "");
	return takeover_verdict(&l->takeover, hash);
}

/* The same for all that an earlier commit, whose fingerprint is right, has to meet. */
static const char *
judge(struct task_table *l, struct attempt_id id, bool runs_here, struct buffer *to_check)
{
	const struct commit *commit = &task_entry(l, id)->commit;

	if (commit->skipped_records > l->plan->faults.skip_bad ||
	    commit->skipped_files > l->plan->faults.skip_bad_files)
		return "more was left out than is now allowed";
	if (!task_table_checks_out(l, id))
		return "the earlier output is gone or damaged";
	/* A submitted job that its standing master starts again is still the one run. */
	return is_traced(l->plan, id.phase) ? judge_dependencies(l, id, runs_here, to_check) : "";
}

int
task_table_adopt(struct task_table *l, struct attempt_id id, bool runs_here,
                 struct buffer *to_check, struct error *e)
{
	struct task_entry *entry = task_entry(l, id);
	struct reuse_record record = {0};
	const char *objection;
	uint64_t fingerprint;
	bool found;

	if (entry->is_judged || (!l->dirs->resumed && !is_reused(l, id)))
		return ADOPT_NOTHING;
	fingerprint = entry->offered || is_reused(l, id) ? whole_fingerprint(l, id) : 0;
	found = entry->offered && entry->commit.fingerprint == fingerprint;
	if (is_reused(l, id)) {
		found = reuse_load(l->reuse, fingerprint, id, &record) &&
		        has_same_input(l, id, &record);
		entry->commit = found ? record.commit : (struct commit){id, fingerprint};
	}
	objection =
	    found ? judge(l, id, runs_here, to_check) : why_none_was_found(l, id, entry->offered);
	if (objection != NULL && *objection == '\0') {
		entry->offered = false;
		entry->is_judged = true;
		l->takeover.taken[id.phase]++;
		return record_commit(l, id, &record.ended, e) < 0 ? -1 : ADOPT_DONE;
	}
	buffer_free(&record.ended);
	if (objection == NULL)
		return ADOPT_AFTER_CHECK;
	takeover_refuse(&l->takeover, objection);
	if (entry->offered || is_reused(l, id))
		remove_results(l, task_table_committed_paths(l, id));
	entry->offered = false;
	entry->is_judged = true;
	return ADOPT_NOTHING;
}

int
task_table_commit(struct task_table *l, const struct outcome *outcome, uint32_t holder,
                  struct error *e)
{
	const struct attempt_id id = outcome->id;
	const struct counters *c = &outcome->counters;
	const uint64_t skipped = counters_get(c, SKIPPED_RECORDS);
	struct commit *commit = &task_entry(l, id)->commit;
	struct buffer lines = {0};
	int stored = 1;

	task_entry(l, id)->holder = holder;
	*commit = (struct commit){
	    id,
	    whole_fingerprint(l, id),
	    stamp(task_table_paths(l, id), holder),
	    outcome->digest,
	    skipped,
	    counters_get(c, SKIPPED_FILES),
	    counters_get(c, id.phase == PHASE_MAP ? MAP_INPUT_RECORDS : REDUCE_INPUT_RECORDS) >
	        skipped};
	if (is_reused(l, id)) {
		struct reuse_record record = {*commit, input_state(l, id.task, true)};
		struct paths p = task_table_paths(l, id);

		outcome_write(outcome, &record.ended);
		stored = reuse_store(l->reuse, p.results, &record, e);
		buffer_free(&record.ended);
		paths_free(&p);
	}
	/* The same file was given twice, and its other task came first. */
	if (stored == 0)
		commit->stamp = stamp(task_table_committed_paths(l, id), 0);
	return stored < 0 ? -1 : record_commit(l, id, &lines, e);
}

void
task_table_find_held(struct task_table *l, struct attempt_id id, uint64_t digest, uint32_t holder)
{
	struct task_entry *entry = id.task < l->allocated[id.phase] ? task_entry(l, id) : NULL;

	if (entry != NULL && entry->offered && !task_table_keeps_output(l, id) &&
	    same_attempt(entry->commit.id, id) && entry->commit.digest == digest) {
		l->unclaimed -= l->unclaimed > 0 && entry->holder == 0;
		entry->holder = holder;
	}
}

void
task_table_abandon(struct task_table *l, struct attempt_id task)
{
	task_entry(l, task)->abandoned = true;
	l->list_fingerprint = 0;
}

int
task_table_revoke(struct task_table *l, struct attempt_id task, struct error *e)
{
	struct task_entry *entry = task_entry(l, task);
	struct buffer line = {0};
	int result;

	entry->committed = false;
	l->list += task.phase == PHASE_MAP;
	l->list_written &= task.phase != PHASE_MAP;
	tsv_add(&line, "ss", "revoke", attempt_name(entry->commit.id).text);
	result = job_dirs_record(l->dirs, buffer_bytes(&line), e);
	buffer_free(&line);
	if (!may_come_back(l, task) || entry->holder == 0)
		remove_results(l, task_table_committed_paths(l, task));
	return result;
}

void
task_table_discard(struct task_table *l, struct attempt_id id)
{
	remove_results(l, task_table_paths(l, id));
}
