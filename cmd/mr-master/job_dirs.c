#include "job_dirs.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/word_file.h"
#include "os/lockdir.h"
#include "os/machine.h"
#include "os/mount.h"
#include "os/move_tree.h"
#include "ship/environment.h"
#include "store/store.h"
#include "task/sweep.h"

/* Slurm may start the next run on another node, and only this run can say so. */
static void
warn_of_batch_node(const struct job_dirs *d)
{
	const char *node = getenv("SLURMD_NODENAME");

	if (node != NULL && d->plan->output.resume && !d->watch->quiet &&
	    mount_is_local(d->committer.staging))
		warnx("warning: no earlier run is on %s, so the job starts afresh; to resume it on "
		      "any node, put %s on a shared disk",
		      SHOW(node), store_holds(d->plan->output.path) ? "the first -T" : "-o");
}

static int
open_staging(struct job_dirs *d, struct error *e)
{
	struct committer *c = &d->committer;
	int64_t sound = 0;

	d->journal = format_string("%s" JOURNAL_NAME, c->staging);
	d->is_published = d->supervisor->has_published != NULL && d->supervisor->has_published(d);
	if (!d->is_published && committer_check(c, e) < 0)
		return -1;
	/* A journal that cannot be read, as one from a later release, is not ours to clear. */
	d->resumed =
	    d->plan->output.resume || (may_restart(d) && journal_job(d->journal, d->job) &&
	                               strcmp(d->job, basename(d->supervisor->directory)) == 0);
	if (d->resumed && access(d->journal, F_OK) == 0 &&
	    (sound = journal_read(d->journal, NULL, NULL, e)) < 0) {
		d->resumed = false;
		lockdir_release(c->staging, &c->lock);
		return -1;
	}
	d->resumed = d->resumed && journal_job(d->journal, d->job);
	if (!d->resumed) {
		if (!d->is_published && !c->replaces)
			warn_of_batch_node(d);
		committer_clear(c);
		return 0;
	}
	/* What is added must not follow a torn line. */
	return truncate(d->journal, sound) < 0 ? fail_errno(e, "%s", SHOW(d->journal)) : 0;
}

static int
show_journal(struct job_dirs *d, struct error *e)
{
	const struct path shown = format_path("%s" JOURNAL_NAME, status_directory(d));

	unlink(shown.text);
	if (symlink(d->journal, shown.text) == 0)
		return 0;
	d->copy_fd = open_file(shown.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, e);
	return d->copy_fd < 0 ? -1 : send_file(d->journal, d->copy_fd, shown.text, e);
}

static int
add_directory(struct job_dirs *d, const char *scratch, struct error *e)
{
	const char *kept_for = d->committer.output != NULL ? d->committer.output : "-";
	const struct strings *directories = &d->work.directories;
	const int added =
	    work_dirs_add(&d->work, scratch, d->job,
	                  d->resumed || may_restart(d) ? WORK_DIR_RESUMED : WORK_DIR_NEW,
	                  d->watch->keep || job_dirs_stay(d, true) ? kept_for : NULL, e);

	if (added <= 0 || d->committer.staging == NULL)
		return MIN(added, 0);
	return write_pointer(PATH("%s" STAGING_POINTER, directories->items[directories->count - 1]),
	                     d->committer.staging, e);
}

/* What mr-job needs of a run that may yet be killed. */
static int
prepare_to_keep(const struct job_dirs *d, struct error *e)
{
	struct strings variables = {0};
	int result;

	strings_add_each(&variables, (const char *const *)environ);
	result = word_file_write(PATH("%s" ENVIRONMENT_NAME, job_directory(d)), &variables, e);
	strings_free(&variables);
	return result < 0 ? -1 : environment_save_settings(d->plan, job_directory(d), e);
}

static int
append(struct job_dirs *d, struct buffer *lines, struct error *e)
{
	int result = 0;

	if (d->journal_fd < 0)
		buffer_add(&d->unwritten, buffer_bytes(lines));
	else
		result = journal_append(d->journal_fd, d->journal, buffer_bytes(lines), e);
	if (result == 0 && d->copy_fd >= 0)
		result = journal_append(d->copy_fd, status_directory(d), buffer_bytes(lines), e);
	buffer_free(lines);
	return result;
}

int
job_dirs_record_after(struct job_dirs *d, struct buffer *lines, struct typed_line record,
                      struct error *e)
{
	message_write(lines, record);
	return append(d, lines, e);
}

void
job_dirs_add_clock(struct buffer *lines)
{
	const struct host_name host = machine_name();

	message_write(lines, MESSAGE(journal_record, RECORD_CLOCK,
	                             .clock = {calendar_milliseconds(), host.text}));
}

int
job_dirs_write_journal(struct job_dirs *d, struct error *e)
{
	if (d->journal_fd >= 0)
		return 0;
	if ((d->journal_fd = open_file(d->journal, O_WRONLY | O_CREAT | O_APPEND, e)) < 0)
		return -1;
	/* An attempt that fills this disk is retried on the next, if the journal can go on. */
	if (d->work.directories.count > 1)
		fallocate(d->journal_fd, FALLOC_FL_KEEP_SIZE, 0, MIB);
	return append(d, &d->unwritten, e);
}

static bool
journal_is_asked_for(const struct job_dirs *d)
{
	const struct watch *w = d->watch;

	return job_dirs_stay(d, true) || is_live(d) || w->keep || w->verbose ||
	       w->counters != NULL || w->report != NULL;
}

static int
begin_journal(struct job_dirs *d, struct error *e)
{
	struct plan without_settings = *d->plan;
	struct buffer *lines = &d->unwritten;
	char *here = getcwd(NULL, 0);

	if (d->journal == NULL)
		d->journal = format_string("%s" JOURNAL_NAME, job_directory(d));
	if (!d->resumed)
		message_write(lines, MESSAGE(journal_record, RECORD_JOURNAL, .id = d->job));
	message_write(lines, MESSAGE(journal_record, RECORD_BEGIN,
	                             .begin = {(uint64_t)time(NULL), here != NULL ? here : "."}));
	job_dirs_add_clock(lines);
	without_settings.commands.rules.settings.count = 0;
	job_write(&without_settings, d->watch, &d->work.directories, lines);
	free(here);
	/* With several disks it takes its room now, before an attempt can fill the first. */
	return journal_is_asked_for(d) || d->work.directories.count > 1
	           ? job_dirs_write_journal(d, e)
	           : 0;
}

int
job_dirs_open(struct job_dirs *d, const struct plan *plan, const struct watch *watch,
              const struct machines *machines, const struct job_supervisor *supervisor,
              struct error *e)
{
	*d = (struct job_dirs){plan, watch, machines, supervisor, .journal_fd = -1, .copy_fd = -1};
	if (committer_open(&d->committer, plan, lockdir_acquire_for_run, e) < 0)
		return -1;
	if (plan->output.path != NULL && open_staging(d, e) < 0) {
		if (d->committer.lock >= 0)
			job_dirs_sweep(d, NULL);
		return -1;
	}
	if (!d->resumed && may_restart(d))
		snprintf(d->job, sizeof d->job, "%s", basename(supervisor->directory));
	return d->resumed || may_restart(d) ? 0 : invent_job_id(d->job, e);
}

void
job_dirs_sweep(const struct job_dirs *d, const char *output)
{
	for (size_t i = 0; i < d->plan->resources.scratch.count; i++)
		sweep(d->plan->resources.scratch.items[i], output, d->job, d->committer.staging);
}

int
job_dirs_make(struct job_dirs *d, struct error *e)
{
	const struct strings *scratch = &d->plan->resources.scratch;
	int result = 0;

	if (has_journal(d))
		return 0;
	for (size_t i = 0; result == 0 && i < scratch->count; i++)
		if (d->resumed || work_dirs_wants(scratch, i))
			result = add_directory(d, scratch->items[i], e);
	/* A run that goes no further leaves what was kept for its output. */
	job_dirs_sweep(d, result == 0 ? d->committer.output : NULL);
	if (result < 0 || begin_journal(d, e) < 0 || (d->watch->keep && prepare_to_keep(d, e) < 0))
		return -1;
	return d->committer.staging != NULL && !d->is_published && (d->watch->keep || is_live(d))
	           ? show_journal(d, e)
	           : 0;
}

/* The staging directory is about to go. */
static void
keep_journal(const struct job_dirs *d)
{
	const struct path kept = format_path("%s" JOURNAL_NAME, job_directory(d));
	struct error e;

	unlink(kept.text);
	if (move_tree(d->journal, kept.text, 0, &e) < 0)
		warnx("%s", e.text);
}

void
job_dirs_close(struct job_dirs *d, bool to_resume)
{
	const bool began = d->journal_fd >= 0, resumable = to_resume && (began || d->resumed);
	const bool kept = began && d->watch->keep;

	if (kept && !resumable && d->committer.staging != NULL)
		keep_journal(d);
	if (kept)
		warnx("the job is kept in %s", job_directory(d));
	close_fd(&d->journal_fd);
	close_fd(&d->copy_fd);
	/* The staging directory goes first: it is through the others that a later run finds it. */
	committer_close(&d->committer, resumable);
	work_dirs_close(&d->work, kept || resumable);
	buffer_free(&d->unwritten);
	free(d->journal);
}
