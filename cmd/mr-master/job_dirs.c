#include "job_dirs.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "mr-master/pool/pool_job.h"
#include "os/lockdir.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "task/sweep.h"

static void
ignore_line(const char *kind, struct tsv_line *line, void *context)
{
	(void)kind, (void)line, (void)context;
}

static int
open_staging(struct job_dirs *p, struct error *e)
{
	struct committer *c = &p->committer;
	int64_t sound = 0;

	p->journal = format_string("%s" JOURNAL_NAME, c->staging);
	p->is_published = p->plan->pool.directory != NULL && pool_job_has_published(p);
	if (!p->is_published && committer_check(c, e) < 0)
		return -1;
	/* A journal that cannot be read, as one from a later release, is not ours to clear. */
	p->resumed = p->plan->output.resume ||
	             (p->plan->pool.directory != NULL && journal_job(p->journal, p->job) &&
	              strcmp(p->job, basename(p->plan->pool.directory)) == 0);
	if (p->resumed && access(p->journal, F_OK) == 0 &&
	    (sound = journal_replay(p->journal, ignore_line, NULL, e)) < 0) {
		p->resumed = false;
		lockdir_release(c->staging, &c->lock);
		return -1;
	}
	p->resumed = p->resumed && journal_job(p->journal, p->job);
	if (!p->resumed) {
		committer_clear(c);
		return 0;
	}
	/* What is added must not follow a torn line. */
	return truncate(p->journal, sound) < 0 ? fail_errno(e, "%s", SHOW(p->journal)) : 0;
}

static int
show_journal(struct job_dirs *p, struct error *e)
{
	char *shown = format_string("%s" JOURNAL_NAME, job_dirs_status_directory(p));
	int result = 0;

	unlink(shown);
	if (symlink(p->journal, shown) < 0) {
		p->copy_fd = open_file(shown, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, e);
		result = p->copy_fd < 0 ? -1 : send_file(p->journal, p->copy_fd, shown, e);
	}
	free(shown);
	return result;
}

static int
add_directory(struct job_dirs *p, const char *scratch, struct error *e)
{
	const char *kept_for = p->committer.output != NULL ? p->committer.output : "-";
	const struct strings *directories = &p->work.directories;
	char *pointer;
	int added =
	    work_dirs_add(&p->work, scratch, p->job,
	                  p->resumed || p->plan->pool.directory != NULL ? CLAIM_RESUMED : CLAIM_NEW,
	                  p->watch->keep || job_dirs_stay(p, true) ? kept_for : NULL, e);

	if (added <= 0 || p->committer.staging == NULL)
		return MIN(added, 0);
	pointer = format_string("%s" STAGING_POINTER, directories->items[directories->count - 1]);
	added = write_pointer(pointer, p->committer.staging, e);
	free(pointer);
	return added;
}

/* What mr-job needs of a run that may yet be killed. */
static int
prepare_to_keep(const struct job_dirs *p, struct error *e)
{
	struct buffer environment = {0};
	int result;

	for (char **variable = environ; *variable != NULL; variable++)
		tsv_add(&environment, "s", *variable);
	result =
	    write_in(p->work.directories.items[0], ENVIRONMENT_NAME, buffer_bytes(&environment), e);
	buffer_free(&environment);
	return result;
}

static int
begin_journal(struct job_dirs *p, struct error *e)
{
	char *here = getcwd(NULL, 0);
	struct buffer lines = {0};
	int result;

	if (!p->resumed)
		tsv_add(&lines, "sus", "journal", (uint64_t)JOURNAL_VERSION, p->job);
	tsv_add(&lines, "sus", "begin", (uint64_t)time(NULL), here != NULL ? here : ".");
	job_write(p->plan, p->watch, &p->work.directories, &lines);
	if (p->journal == NULL)
		p->journal = format_string("%s" JOURNAL_NAME, p->work.directories.items[0]);
	p->journal_fd = open_file(p->journal, O_WRONLY | O_CREAT | O_APPEND, e);
	result = p->journal_fd < 0 ? -1 : job_dirs_record(p, buffer_bytes(&lines), e);
	buffer_free(&lines);
	free(here);
	return result;
}

int
job_dirs_open(struct job_dirs *p, const struct plan *plan, const struct watch *watch,
              struct error *e)
{
	int result;

	*p = (struct job_dirs){plan, watch, .journal_fd = -1, .copy_fd = -1};
	if (committer_open(&p->committer, plan, lockdir_acquire_for_run, e) < 0)
		return -1;
	result = plan->output.path != NULL ? open_staging(p, e) : 0;
	if (result < 0 && p->committer.lock < 0)
		return -1;
	if (result == 0 && !p->resumed && plan->pool.directory != NULL)
		snprintf(p->job, sizeof p->job, "%s", basename(plan->pool.directory));
	else if (result == 0 && !p->resumed)
		result = invent_job_id(p->job, e);
	for (size_t i = 0; result == 0 && i < plan->resources.scratch.count; i++)
		if (p->resumed || work_dirs_wants(&plan->resources.scratch, i))
			result = add_directory(p, plan->resources.scratch.items[i], e);
	/* A run that goes no further leaves what was kept for its output. */
	for (size_t i = 0; i < plan->resources.scratch.count; i++)
		sweep(plan->resources.scratch.items[i], result == 0 ? p->committer.output : NULL,
		      p->job);
	if (result < 0 || begin_journal(p, e) < 0)
		return -1;
	if (watch->keep && prepare_to_keep(p, e) < 0)
		return -1;
	return p->committer.staging != NULL && !p->is_published &&
	               (watch->keep || watch->http != NULL || plan->pool.directory != NULL)
	           ? show_journal(p, e)
	           : 0;
}

int
job_dirs_record(struct job_dirs *p, struct bytes lines, struct error *e)
{
	if (journal_append(p->journal_fd, p->journal, lines, e) < 0)
		return -1;
	return p->copy_fd >= 0 ? journal_append(p->copy_fd, job_dirs_status_directory(p), lines, e)
	                       : 0;
}

/* The staging directory is about to go. */
static void
keep_journal(const struct job_dirs *p)
{
	char *kept = format_string("%s" JOURNAL_NAME, p->work.directories.items[0]);
	struct error e;

	unlink(kept);
	if (move_tree(p->journal, kept, 0, &e) < 0)
		warnx("%s", e.text);
	free(kept);
}

void
job_dirs_close(struct job_dirs *p, bool to_resume)
{
	const bool began = p->journal_fd >= 0, resumable = to_resume && (began || p->resumed);
	const bool kept = began && p->watch->keep;

	if (kept && !resumable && p->committer.staging != NULL)
		keep_journal(p);
	if (kept)
		warnx("the job is kept in %s", p->work.directories.items[0]);
	close_fd(&p->journal_fd);
	close_fd(&p->copy_fd);
	/* The staging directory goes first: it is through the others that a later run finds it. */
	committer_close(&p->committer, resumable);
	work_dirs_close(&p->work, kept || resumable);
	free(p->journal);
}
