#include "publish.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "input/piece.h"
#include "mr-master/pool/pool_job.h"
#include "mr-master/reuse/update.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "output/output.h"
#include "splitter.h"

struct abandoned {
	struct attempt_id task;
	struct buffer lines;
};

static void
list_piece(const struct piece *p, void *abandoned)
{
	struct abandoned *a = abandoned;

	tsv_add(&a->lines, "sssuu", "task", task_name(a->task).text, p->name, p->origin, p->length);
}

static int
list_abandoned(struct task_table *l, struct attempt_id task, int fd, const char *name,
               struct error *e)
{
	struct abandoned a = {.task = task};
	int result = 0;

	if (task.phase == PHASE_MAP)
		result = visit_pieces(l, task.task, list_piece, &a, e);
	else
		tsv_add(&a.lines, "ss", "task", task_name(task).text);
	if (result == 0)
		result = write_fully(fd, name, buffer_bytes(&a.lines), e);
	buffer_free(&a.lines);
	return result;
}

static int
list_task(struct task_table *l, struct attempt_id task, int fd, const char *name, struct error *e)
{
	const struct task_entry *entry = task_entry(l, task);
	struct paths p;
	char *list;
	int result;

	if (!entry->committed)
		return list_abandoned(l, task, fd, name, e);
	if (entry->commit.skipped_records + entry->commit.skipped_files == 0)
		return 0;
	p = task_table_committed_paths(l, task);
	list = format_string("%s" SKIPPED_LIST, p.results);
	result = send_file(list, fd, name, e);
	free(list);
	paths_free(&p);
	return result;
}

int
list_skipped(struct task_table *l, int fd, const char *name, struct error *e)
{
	for (struct attempt_id task = {0}; task.phase < PHASE_COUNT; task.phase++)
		for (task.task = 0; task.task < l->tasks[task.phase]; task.task++)
			if (list_task(l, task, fd, name, e) < 0)
				return -1;
	return 0;
}

static int
write_skipped(struct task_table *l, const char *directory, struct error *e)
{
	char *path = format_string("%s/_SKIPPED", directory);
	int fd = open_file(path, O_WRONLY | O_CREAT | O_EXCL, e);
	const int result = fd < 0 || list_skipped(l, fd, path, e) < 0 ? -1 : sync_fd(fd, path, e);

	close_fd(&fd);
	free(path);
	return result;
}

static int
bring_in(struct task_table *l, struct attempt_id task, const char *directory, const char *side,
         struct error *e)
{
	const struct plan *plan = l->plan;
	const unsigned flags = l->reuse != NULL && task.phase == PHASE_MAP ? MOVE_COPY : 0;
	struct paths p = task_table_committed_paths(l, task);
	char *part = part_path(directory, task.task, plan->output.compression);
	char *side_files = format_string("%s" SIDE_FILES, p.results);
	char *key_files = format_string("%s" KEY_FILES_ENDING, side_files);
	const bool is_last = task.phase == task_table_last_phase(l);
	struct stat st;
	int result = 0;

	/* A map's segment has been checked by those who read it; nothing else is read again. */
	if (is_last || access(side_files, F_OK) == 0)
		result = task_table_verify(l, task, e);
	if (result == 0 && is_last && !plan->output.by_key && !task_table_shares_task(l, task) &&
	    !(plan->output.no_empty_parts && stat(p.output, &st) == 0 && st.st_size == 0))
		result = move_tree(p.output, part, flags, e);
	if (result == 0 && (task_table_shares_task(l, task) || access(side_files, F_OK) == 0))
		result = move_tree(side_files, side, flags, e);
	if (result == 0 && is_last && plan->output.by_key && access(key_files, F_OK) == 0)
		result = move_tree(key_files, directory, flags | MOVE_APPEND, e);
	free(key_files);
	free(side_files);
	free(part);
	paths_free(&p);
	return result;
}

/* Files by key are appended to, so side files join them last, where a shared name is an error. */
static int
bring_in_all(struct task_table *l, const char *directory, struct error *e)
{
	const bool by_key = l->plan->output.by_key;
	char *side = format_string("%s%s", directory, by_key ? "-side-files" : "");
	int result = 0;

	if (by_key)
		tree_remove(side);
	for (struct attempt_id task = {0}; task.phase < PHASE_COUNT; task.phase++)
		for (task.task = 0; result == 0 && task.task < l->tasks[task.phase]; task.task++)
			if (task_entry(l, task)->committed)
				result = bring_in(l, task, directory, side, e);
	if (result == 0 && by_key && access(side, F_OK) == 0)
		result = move_tree(side, directory, 0, e);
	free(side);
	return result;
}

int
publish(struct task_table *l, bool has_skipped, struct error *e)
{
	struct committer *c = &l->dirs->committer;

	if (committer_begin(c, e) < 0 || bring_in_all(l, c->staged, e) < 0 ||
	    (has_skipped && write_skipped(l, c->staged, e) < 0) || committer_seal(c, e) < 0 ||
	    (!has_skipped && update_record(l, c->staged, e) < 0) ||
	    (l->plan->pool.directory != NULL && pool_job_note_output(l->dirs, c->staged, e) < 0))
		return -1;
	return committer_publish(c, e);
}
