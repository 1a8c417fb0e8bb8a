/*
 * Why a run may die at any point, and the next still gives the result of a run that did not:
 *
 * - The lock on the staging directory shows that the earlier master is dead.
 * - The journal only offers commits. One is taken over if its fingerprint is the one that the task
 *   has now, its files still have their stamp, and all that its commands depended on is unchanged.
 *   It is then what a new attempt could have made, whatever else the journal says or lacks. So the
 *   journal is never synced: a record that is lost costs only the work that it told of.
 * - A stamp cannot see what a power cut does to data. Results were synced before their commit, and
 *   segments have checksums.
 * - A lost "run" record lets an attempt's name be given out twice. So a resumed run removes all
 *   files of that name before the attempt starts, and never mixes its files with a dead one's.
 * - Publishing moves committed files away. If it is cut short, their stamps no longer hold, and
 *   those tasks run again. The output itself changes in one step: see output/staging.c.
 */
#include "recovery.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "commit.h"
#include "os/tree.h"
#include "reuse/seeds.h"
#include "task/pipeline.h"
#include "task/tracing.h"

/* Attempts are numbered on from the last that the journal knows. */
static struct task_entry *
recall_attempt(struct task_table *t, struct attempt_id id)
{
	struct task_entry *entry = task_entry(t, id);

	entry->first_attempt = MAX(entry->first_attempt, id.number + 1);
	return entry;
}

static bool
recall(const struct journal_record *record, void *recovery)
{
	struct recovery *r = recovery;
	struct task_entry *entry;

	if (record->kind == RECORD_SEEDS) {
		for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
			r->earlier[phase] =
			    (struct earlier_run){EARLIER_KNOWN, record->seeds[phase]};
	} else if (record->kind == RECORD_RUN) {
		recall_attempt(r->table, record->run.id);
		/* Only 0.3.0 started an attempt before it had recorded seeds. */
		for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
			if (r->earlier[phase].seed == 0)
				r->earlier[phase].kind = EARLIER_RELEASE;
	} else if (record->kind == RECORD_COMMIT) {
		entry = recall_attempt(r->table, record->commit.id);
		entry->commit = record->commit;
		entry->offered = true;
	} else if (record->kind == RECORD_REVOKE) {
		entry = recall_attempt(r->table, record->revoked);
		entry->offered &= r->table->homes[record->revoked.phase]->may_come_back;
	}
	return true;
}

/* The seeds are recorded only so that a later run can say why it starts afresh. */
int
recovery_open(struct recovery *r, struct task_table *t, struct error *e)
{
	*r = (struct recovery){t};
	for (enum phase phase = 0; t->dirs->resumed && phase < PHASE_COUNT; phase++)
		r->earlier[phase].kind = EARLIER_KNOWN;
	if (t->dirs->resumed && journal_read(t->dirs->journal, recall, r, e) < 0)
		return -1;
	if (!results_must_last(t->plan))
		return 0;
	choose_seeds(t->dirs, t->seeds);
	return JOURNAL(t->dirs, e, RECORD_SEEDS,
	               .seeds = {t->seeds[PHASE_MAP], t->seeds[PHASE_REDUCE]});
}

static void
remove_namesake(const struct task_table *t, struct attempt_id id)
{
	static const char *const endings[] = {TEMPORARY_ENDING, LOG_ENDING, DEBUG_ENDING};
	struct paths p = attempt_paths(t, id);

	for (size_t i = 0; i < LENGTH(endings); i++)
		tree_remove(PATH("%s%s", p.work, endings[i]));
	remove_results(t, p);
}

/* NULL unless there has been a verdict on dependencies with that hash. */
static const char *
verdict_on(const struct recovery *r, uint64_t dependencies)
{
	const struct dependency_verdict *v = &r->verdicts[dependencies % VERDICTS_MOST];

	return v->dependencies == dependencies ? v->objection : NULL;
}

void
recovery_note_verdict(struct recovery *r, uint64_t dependencies, const char *objection)
{
	struct dependency_verdict *v = &r->verdicts[dependencies % VERDICTS_MOST];

	free(v->objection);
	*v = (struct dependency_verdict){dependencies, copy_string(objection)};
}

/*
 * Of an earlier commit whose fingerprint is right: "" if it stands, and otherwise why not; or NULL,
 * with the dependencies in to_check, if another machine has to say.
 */
static const char *
judge(struct recovery *r, struct attempt_id id, bool runs_here, struct buffer *to_check)
{
	struct task_table *t = r->table;
	const struct commit *commit = &task_entry(t, id)->commit;
	uint64_t hash;
	struct error e;

	if (commit->skipped_records > t->plan->faults.skip_bad ||
	    commit->skipped_files > t->plan->faults.skip_bad_files)
		return "more was left out than is now allowed";
	if (!commit_is_intact(t, id))
		return "the earlier output is gone or damaged";
	/* A submitted job that its pool starts again is still the one run. */
	if (!is_traced(t->plan, id.phase))
		return "";
	if (!commit_read_dependencies(t, id, to_check))
		return "the earlier run was not started with --resume, so its commands were not "
		       "traced";
	if (to_check->size > MESSAGE_MOST / 4 && !runs_here)
		return "a command used too many files to have another machine check them";
	hash = hash_bytes(buffer_bytes(to_check), 0);
	if (runs_here && verdict_on(r, hash) == NULL)
		recovery_note_verdict(
		    r, hash,
		    check_dependencies(t->plan, t->dirs->watch, buffer_bytes(to_check), &e) < 0
		        ? e.text
		        : "");
	return verdict_on(r, hash);
}

static const char *
why_none_was_found(const struct recovery *r, enum phase phase, bool may_exist)
{
	if (r->earlier[phase].kind == EARLIER_RELEASE)
		return "an earlier release of mr did the work, and did not record what it depended "
		       "on";
	if (!may_exist)
		return "not finished before";
	if (r->earlier[phase].seed != r->table->seeds[phase])
		return SEEDS_DIFFER;
	return phase == PHASE_MAP ? "new or changed input" : "the maps' output has changed";
}

static void
count_rerun(struct recovery *r, const char *reason)
{
	struct rerun_reason *at = r->reasons, *last = r->reasons + REASONS_MOST - 1;

	while (at < last && at->text != NULL && strcmp(at->text, reason) != 0)
		at++;
	if (at->text == NULL)
		at->text = copy_string(at < last ? reason : "other changes");
	at->tasks++;
}

int
recovery_adopt(struct recovery *r, struct attempt_id id, bool runs_here, struct buffer *to_check,
               struct error *e)
{
	struct task_table *t = r->table;
	const struct output_home *home = t->homes[id.phase];
	struct task_entry *entry = task_entry(t, id);
	const bool may_exist = entry->offered || home->find != NULL;
	struct buffer ended = {0};
	const char *objection;
	bool found;

	if (t->dirs->resumed)
		remove_namesake(t, id);
	if (entry->is_judged || (!t->dirs->resumed && home->find == NULL))
		return ADOPT_NOTHING;
	found = home->find != NULL
	            ? home->find(home, id, task_fingerprint(t, id), &ended)
	            : may_exist && entry->commit.fingerprint == task_fingerprint(t, id);
	objection =
	    found ? judge(r, id, runs_here, to_check) : why_none_was_found(r, id.phase, may_exist);
	if (objection == NULL || *objection != '\0')
		buffer_free(&ended);
	if (objection == NULL)
		return ADOPT_AFTER_CHECK;
	entry->offered = false;
	entry->is_judged = true;
	if (*objection == '\0') {
		r->taken[id.phase]++;
		return record_commit(t, id, &ended, e) < 0 ? -1 : ADOPT_DONE;
	}
	count_rerun(r, objection);
	if (may_exist)
		remove_results(t, committed_paths(t, id));
	return ADOPT_NOTHING;
}

static const char *
plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

void
recovery_print(const struct recovery *r)
{
	const uint32_t *tasks = r->table->tasks;
	struct buffer text = {0};

	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		if (r->earlier[phase].kind != EARLIER_NONE && tasks[phase] > 0)
			buffer_printf(&text, "%s %" PRIu32 " of %" PRIu32 " %s task%s",
			              text.size == 0 ? "took over" : " and",
			              MIN(r->taken[phase], tasks[phase]), tasks[phase],
			              phase_name(phase), plural(tasks[phase]));
	for (const struct rerun_reason *at = r->reasons; at < r->reasons + REASONS_MOST; at++)
		if (at->text != NULL && text.size > 0)
			buffer_printf(&text, "\n  ran %" PRIu32 " task%s: %s", at->tasks,
			              plural(at->tasks), at->text);
	if (text.size > 0)
		warnx("%s", buffer_string(&text));
	buffer_free(&text);
}

void
recovery_free(struct recovery *r)
{
	for (size_t i = 0; i < REASONS_MOST; i++)
		free(r->reasons[i].text);
	for (size_t i = 0; i < VERDICTS_MOST; i++)
		free(r->verdicts[i].objection);
}
