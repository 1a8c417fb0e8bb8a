#include "pool_job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "mr-master/job.h"
#include "mr-master/stores.h"
#include "os/move_tree.h"
#include "os/signals.h"
#include "os/tree.h"
#include "pool/submission.h"
#include "pool_slots.h"
#include "ship/localise.h"
#include "ship/manifest.h"
#include "ship/shipping.h"

#define PUBLISHED_NAME "/published"

static void
redirect(const char *directory, const char *name, int flags, int target)
{
	char *path = format_string("%s%s", directory, name);
	int fd = open(path, flags, 0600);

	if (fd >= 0)
		dup2(fd, target);
	close_fd(&fd);
	free(path);
}

static int
localise_snapshot(const struct job_dirs *dirs, struct plan *here, struct watch *watch,
                  struct error *e)
{
	const char *directory = job_directory(dirs);
	char *shipped = shipped_path(directory), *named = format_string("%s" NAMED_NAME, directory);
	struct cache snapshot = {.directories[0] =
	                             format_string("%s" GIVEN_NAME, dirs->plan->pool.directory)};
	int result = 0;

	tree_remove(shipped);
	tree_remove(named);
	if (mkdir(shipped, 0700) < 0)
		result = fail_errno(e, "%s", SHOW(shipped));
	else if (dirs->plan->pool.snapshot != NULL)
		result = localise(&snapshot, dirs->plan->pool.snapshot, directory, e);
	free(snapshot.directories[0]);
	free(named);
	free(shipped);
	return result < 0
	           ? -1
	           : localise_job(dirs->plan, dirs->watch, &dirs->work.directories, here, watch, e);
}

/* Note which directory is about to become the output, so that a later run can tell that it has. */
static int
note_output(const struct job_dirs *dirs, struct error *e)
{
	struct stat st = {0};

	stat(dirs->committer.staged, &st);

	char *path = format_string("%s" PUBLISHED_NAME, dirs->plan->pool.directory),
	     *mark = format_string("%ju", (uintmax_t)st.st_ino);
	int result = write_file(path, bytes_of(mark), e) < 0 ? -1 : sync_path(path, e);

	free(mark);
	free(path);
	return result;
}

static bool
has_published(const struct job_dirs *dirs)
{
	const struct committer *c = &dirs->committer;
	char *path = format_string("%s" PUBLISHED_NAME, dirs->plan->pool.directory);
	struct buffer noted = {0};
	struct error ignored;
	const bool has = read_file(path, &noted, &ignored) == 0 &&
	                 c->ops->has_published(c, strtoull(buffer_string(&noted), NULL, 10));

	buffer_free(&noted);
	free(path);
	return has;
}

static void
copy_in(const char *from, const char *directory)
{
	char *to = format_string("%s/%s", directory, basename(from)),
	     *unfinished = format_string("%s" TEMPORARY_ENDING, to);
	struct error ignored;

	unlink(unfinished);
	if (link(from, unfinished) == 0 ||
	    move_tree(from, unfinished, MOVE_COPY | MOVE_UNSYNCED, &ignored) == 0)
		rename(unfinished, to);
	free(unfinished);
	free(to);
}

static void
copy_logs(const char *from, const char *to)
{
	DIR *listing = opendir(from);

	for (const struct dirent *entry;
	     listing != NULL && (entry = next_entry(listing)) != NULL;) {
		const char *ending = strrchr(entry->d_name, '.');
		char *path = format_string("%s/%s", from, entry->d_name);

		if (ending != NULL &&
		    (strcmp(ending, LOG_ENDING) == 0 || strcmp(ending, DEBUG_ENDING) == 0))
			copy_in(path, to);
		free(path);
	}
	if (listing != NULL)
		closedir(listing);
}

/* Copy the journal and the logs into the job's directory in the pool's state. */
static void
finish(const struct job_dirs *dirs)
{
	pool_slots_end();
	for (size_t i = 0; i < dirs->work.directories.count; i++)
		copy_logs(dirs->work.directories.items[i], dirs->plan->pool.directory);
	/* A run that had only to find the output in place has nothing to add. */
	if (dirs->journal_fd >= 0 && (dirs->resumed || !dirs->is_published))
		copy_in(dirs->journal, dirs->plan->pool.directory);
}

int
run_pool_job(struct plan *plan, struct watch *watch, struct error *e)
{
	static const struct job_supervisor pool = {has_published, localise_snapshot, note_output,
	                                           finish};
	int signals;

	fcntl(POOL_FD, F_SETFD, FD_CLOEXEC);
	redirect(plan->pool.directory, MESSAGES_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND,
	         STDERR_FILENO);
	redirect(plan->pool.directory, GIVEN_NAME INPUT_NAME, O_RDONLY, STDIN_FILENO);
	if (submission_load(plan, watch, plan->pool.directory, e) < 0 ||
	    prepare_stores(plan, watch, e) < 0 || (signals = catch_signals(e)) < 0)
		return -1;
	return run_job(plan, watch, &pool, signals, e);
}
