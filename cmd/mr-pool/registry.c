/* registry.c - the jobs that a standing master knows of. Each change journals the whole job. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/lockdir.h"
#include "os/tree.h"
#include "proto/journal.h"
#include "state.h"

enum { WORD_MOST = 1000, SPARE_LINES = 1000 };

char *
job_directory(const struct job *j)
{
	return format_string("%s/jobs/%s", j->pool->directory, j->id);
}

static char *
take_text(struct tsv_line *line, const char *otherwise)
{
	const char *word = tsv_take(line);

	line->bad |= strlen(word) > WORD_MOST;
	return copy_string(*word != '\0' ? word : otherwise);
}

static void
job_free(struct job *j)
{
	char *const texts[] = {j->user,    j->name,        j->pool_name, j->queue,
	                       j->viewers, j->controllers, j->key};

	for (size_t i = 0; i < LENGTH(texts); i++)
		free(texts[i]);
	async_conn_free(j->conn);
	free(j->allocations);
	free(j);
}

struct job *
job_new(struct pool *p, const char *user, struct tsv_line *line)
{
	struct job *j = allocate(1, sizeof *j);
	const char *id = tsv_take(line);

	*j = (struct job){.pool = p, .user = copy_string(user), .submitted = (uint64_t)time(NULL)};
	snprintf(j->id, sizeof j->id, "%s", id);
	j->name = take_text(line, "");
	j->tenant.priority = take_priority(line);
	j->tenant.pool = j->pool_name = take_text(line, user);
	j->tenant.queue = j->queue = take_text(line, "default");
	j->viewers = take_text(line, "");
	j->controllers = take_text(line, "");
	if (line->bad || !is_job_id(id)) {
		job_free(j);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&p->jobs, j, in_list);
	p->job_count++;
	return j;
}

struct job *
job_find(const struct pool *p, const char *id, struct error *e)
{
	const struct job_list *const lists[] = {&p->jobs, &p->history};
	const size_t size = strlen(id);
	struct job *found = NULL;

	for (size_t i = 0; i < LENGTH(lists) && size > 0; i++)
		for (struct job *j = TAILQ_LAST(lists[i], job_list); j != NULL;
		     j = TAILQ_PREV(j, job_list, in_list)) {
			if (strncmp(j->id, id, size) != 0)
				continue;
			if (size == JOB_ID_SIZE)
				return j;
			if (found != NULL) {
				fail(e, FAULT_DATA, "several jobs' ids start with %s", SHOW(id));
				return NULL;
			}
			found = j;
		}
	if (found == NULL)
		fail(e, FAULT_DATA, "there is no job %s; mr-job list shows those there are",
		     SHOW(id));
	return found;
}

static void
write_job(const struct job *j, struct buffer *to)
{
	tsv_add(to, "ssssssssssuuuu+", "job", j->user, j->id, j->name,
	        priority_name(j->tenant.priority), j->pool_name, j->queue, j->viewers,
	        j->controllers, job_state_names[j->state],
	        (uint64_t)j->is_being_killed + 2 * (uint64_t)j->was_clustered, j->submitted,
	        j->started, j->ended);
	tsv_add(to, "s+", fault_name(j->fault));
	progress_write(&j->progress, to);
}

/* A new journal of one line a job takes the old one's place. */
static int
compact(struct pool *p, struct error *e)
{
	const struct job_list *const lists[] = {&p->history, &p->jobs};
	char *path = format_string("%s" TEMPORARY_ENDING, p->journal);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600), result = -1;
	struct buffer lines = {0};
	const struct job *j;

	tsv_add(&lines, "sus", "journal", (uint64_t)JOURNAL_VERSION, "pool");
	for (size_t i = 0; i < LENGTH(lists); i++)
		TAILQ_FOREACH (j, lists[i], in_list)
			if (j->state != JOB_ARRIVING)
				write_job(j, &lines);
	if (fd >= 0 &&
	    (journal_append(fd, path, buffer_bytes(&lines), e) < 0 || sync_fd(fd, path, e) < 0))
		result = -1;
	else if (fd < 0 || rename(path, p->journal) < 0)
		fail_errno(e, "%s", SHOW(path));
	else
		result = sync_path(p->directory, e);
	close_fd(&p->journal_fd);
	p->journal_fd = fd;
	p->journal_lines = 0;
	buffer_free(&lines);
	free(path);
	return result;
}

int
job_record(struct job *j, bool lasts, struct error *e)
{
	struct pool *p = j->pool;
	struct buffer line = {0};
	int result;

	write_job(j, &line);
	if (++p->journal_lines > p->job_count + p->history_count + SPARE_LINES)
		result = compact(p, e);
	else if ((result = journal_append(p->journal_fd, p->journal, buffer_bytes(&line), e)) ==
	             0 &&
	         lasts)
		result = sync_fd(p->journal_fd, p->journal, e);
	buffer_free(&line);
	if (result < 0)
		pool_fail(p, e);
	return result;
}

void
job_enqueue(struct job *j)
{
	j->state = JOB_QUEUED;
	j->tenant.order = ++j->pool->submissions;
	sharing_join(&j->pool->sharing, &j->tenant);
}

static void
unlist(struct job *j)
{
	struct pool *p = j->pool;

	if (j->tenant.group != NULL)
		sharing_leave(&p->sharing, &j->tenant);
	TAILQ_REMOVE(is_over(j) ? &p->history : &p->jobs, j, in_list);
	--*(is_over(j) ? &p->history_count : &p->job_count);
}

/* The directory loses its name first, so that whoever reads it can tell that it was whole. */
void
job_forget(struct job *j)
{
	char *directory = job_directory(j), *gone = format_string("%s" TEMPORARY_ENDING, directory);

	tree_remove(rename(directory, gone) == 0 ? gone : directory);
	free(gone);
	free(directory);
	unlist(j);
	job_free(j);
}

void
trim_history(struct pool *p)
{
	for (struct job *j = TAILQ_FIRST(&p->history), *next; p->history_count > p->config.history;
	     j = next) {
		next = TAILQ_NEXT(j, in_list);
		job_forget(j);
	}
}

static void
move_to_history(struct job *j, enum job_state state)
{
	unlist(j);
	j->state = state;
	TAILQ_INSERT_TAIL(&j->pool->history, j, in_list);
	j->pool->history_count++;
}

/* Whoever hears that a job has failed must not find it run again after a power cut. */
void
job_end(struct job *j, enum job_state state)
{
	struct pool *p = j->pool;
	struct error e;

	move_to_history(j, state);
	j->ended = (uint64_t)time(NULL);
	for (struct phase_progress *at = j->progress.phases; at < j->progress.phases + PHASE_COUNT;
	     at++)
		*at = (struct phase_progress){at->tasks, at->finished, 0,
		                              (double)at->finished / MAX(at->tasks, 1)};
	if (job_record(j, true, &e) == 0)
		clients_tell(j);
	trim_history(p);
	pool_review(p);
}

/* A later line stands instead of an earlier one, but the job keeps its place in the queue. */
static void
recall(const char *kind, struct tsv_line *line, void *pool)
{
	struct pool *p = pool;
	struct job *j = strcmp(kind, "job") == 0 ? job_new(p, tsv_take(line), line) : NULL,
	           *earlier;
	enum job_state state;
	uint64_t flags;

	if (j == NULL)
		return;
	for (earlier = TAILQ_PREV(j, job_list, in_list);
	     earlier != NULL && strcmp(earlier->id, j->id) != 0;)
		earlier = TAILQ_PREV(earlier, job_list, in_list);
	if (earlier != NULL) {
		earlier->tenant.priority = j->tenant.priority;
		unlist(j);
		job_free(j);
		j = earlier;
	}
	state = (enum job_state)tsv_take_choice(line, job_state_names, JOB_STATE_COUNT);
	flags = tsv_take_number(line, 3);
	j->is_being_killed = flags & 1;
	j->was_clustered = flags & 2;
	j->submitted = tsv_take_number(line, INT64_MAX);
	j->started = tsv_take_number(line, INT64_MAX);
	j->ended = tsv_take_number(line, INT64_MAX);
	j->fault = fault_named(tsv_take(line));
	j->progress = progress_read(line);
	j->is_recovered = j->started > 0;
	if (state >= JOB_SUCCEEDED)
		move_to_history(j, state);
}

/* Whatever is not named as a job's directory is, or one that was being removed, is the user's. */
static bool
is_wanted(const char *name, void *pool)
{
	char id[JOB_ID_SIZE + 1];
	struct error ignored;

	snprintf(id, sizeof id, "%.*s", JOB_ID_SIZE, name);
	if (!is_job_id(id) || name[JOB_ID_SIZE] != '\0')
		return !is_job_id(id) || strcmp(name + JOB_ID_SIZE, TEMPORARY_ENDING) != 0;
	return job_find(pool, id, &ignored) != NULL;
}

static void
note_pool(const char *kind, struct tsv_line *line, void *is_pools)
{
	(void)kind;
	*(bool *)is_pools = strcmp(tsv_take(line), "pool") == 0;
	line->bad = true;
}

/* A master has its journal whole before it takes a job. */
int
registry_check(const char *directory, struct error *e)
{
	char *journal = format_string("%s" JOURNAL_NAME, directory),
	     *jobs = format_string("%s/jobs", directory);
	DIR *listing = opendir(jobs);
	const bool has_jobs = listing != NULL && next_entry(listing) != NULL,
	           has_journal = access(journal, F_OK) == 0;
	bool is_pools = false;
	int result = has_journal && journal_replay(journal, note_pool, &is_pools, e) < 0 ? -1 : 0;

	if (result == 0 && !is_pools && (has_journal || has_jobs))
		result = fail(e, FAULT_DATA,
		              "%s: not a standing master's: give --state a directory of its own",
		              SHOW(has_journal ? journal : jobs));
	if (listing != NULL)
		closedir(listing);
	free(jobs);
	free(journal);
	return result;
}

int
registry_open(struct pool *p, struct error *e)
{
	char *jobs = format_string("%s/jobs", p->directory);
	struct job *j;
	int result = 0;

	p->journal = format_string("%s" JOURNAL_NAME, p->directory);
	if (mkdir(jobs, 0700) < 0 ? errno != EEXIST
	                          : chmod(jobs, 0711) < 0 && !is_unsupported(errno))
		result = fail_errno(e, "%s", SHOW(jobs));
	else if (access(p->journal, F_OK) == 0 && journal_replay(p->journal, recall, p, e) < 0)
		result = -1;
	if (result == 0) {
		TAILQ_FOREACH (j, &p->jobs, in_list)
			job_enqueue(j);
		trim_history(p);
		lockdir_clear(jobs, is_wanted, p);
		result = compact(p, e);
	}
	free(jobs);
	return result;
}

void
registry_close(struct pool *p)
{
	for (struct job *j;
	     (j = TAILQ_FIRST(TAILQ_EMPTY(&p->jobs) ? &p->history : &p->jobs)) != NULL;) {
		child_end(&j->pid);
		unlist(j);
		job_free(j);
	}
	close_fd(&p->journal_fd);
	free(p->journal);
}
