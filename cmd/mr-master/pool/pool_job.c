#include "pool_job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "mr-master/job.h"
#include "os/move_tree.h"
#include "os/signals.h"
#include "os/tree.h"
#include "pool/submission.h"
#include "pool_slots.h"
#include "ship/localise.h"
#include "ship/manifest.h"
#include "ship/placeholders.h"

#define PUBLISHED_NAME "/published"

static void
redirect(const char *path, int flags, int target)
{
	int fd = open(path, flags, 0600);

	if (fd >= 0)
		dup2(fd, target);
	close_fd(&fd);
}

static int
localise_snapshot(const struct job_dirs *dirs, struct own_job *own, struct error *e)
{
	const char *directory = job_directory(dirs), *snapshot = dirs->plan->pool.snapshot;
	const struct path shipped = format_path("%s" SHIPPED_NAME, directory);
	struct path given = format_path("%s" GIVEN_NAME, dirs->plan->pool.directory);
	struct strings names = submission_names(dirs->plan);
	const int saved = save_caller_names(dirs->plan, &names, directory, e);

	strings_free(&names);
	if (saved < 0)
		return -1;
	tree_remove(shipped.text);
	tree_remove(PATH("%s" NAMED_NAME, directory));
	if (mkdir(shipped.text, 0700) < 0)
		return fail_errno(e, "%s", SHOW(shipped.text));
	if (snapshot != NULL && localise(&(struct cache){.directories[0] = given.text}, dirs->plan,
	                                 snapshot, directory, e) < 0)
		return -1;
	if (localise_job(dirs->plan, dirs->watch, &dirs->work.directories, &own->localised_plan,
	                 &own->localised_watch, e) < 0)
		return -1;
	own->plan = &own->localised_plan;
	own->watch = &own->localised_watch;
	return has_own_worker(dirs->plan)
	           ? check_shipped_programs(own->plan, own->watch, directory, e)
	           : 0;
}

/* A submitted job runs its snapshot, whatever has become of the originals. */
static uint64_t
hash_snapshot(const struct plan *plan, uint64_t seed)
{
	return hash_bytes(bytes_of(plan->pool.snapshot != NULL ? plan->pool.snapshot : ""), seed);
}

/* Note which directory is about to become the output, so that a later run can tell that it has. */
static int
note_output(const struct job_dirs *dirs, struct error *e)
{
	const struct path path = format_path("%s" PUBLISHED_NAME, dirs->plan->pool.directory);
	struct stat st = {0};
	char mark[32];

	stat(dirs->committer.staged, &st);
	snprintf(mark, sizeof mark, "%ju", (uintmax_t)st.st_ino);
	return write_file(path.text, bytes_of(mark), e) < 0 ? -1 : sync_path(path.text, e);
}

static bool
has_published(const struct job_dirs *dirs)
{
	const struct committer *c = &dirs->committer;
	char *mark = read_pointer(PATH("%s" PUBLISHED_NAME, dirs->plan->pool.directory));
	const bool has = mark != NULL && c->ops->has_published(c, strtoull(mark, NULL, 10));

	free(mark);
	return has;
}

static void
copy_in(const char *from, const char *directory)
{
	const struct path to = format_path("%s/%s", directory, basename(from)),
	                  unfinished = format_path("%s" TEMPORARY_ENDING, to.text);

	unlink(unfinished.text);
	if (link(from, unfinished.text) == 0 ||
	    move_tree(from, unfinished.text, MOVE_COPY | MOVE_UNSYNCED, IGNORED) == 0)
		rename(unfinished.text, to.text);
}

static void
copy_logs(const char *from, const char *to)
{
	DIR *listing = opendir(from);

	for (const struct dirent *entry;
	     listing != NULL && (entry = next_entry(listing)) != NULL;) {
		const char *ending = strrchr(entry->d_name, '.');

		if (ending != NULL && IS_ONE_OF(ending, LOG_ENDING, DEBUG_ENDING))
			copy_in(PATH("%s/%s", from, entry->d_name), to);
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
	struct job_supervisor pool = {.localise = localise_snapshot,
	                              .fit = pool_slots_fit,
	                              .hash_shipped = hash_snapshot,
	                              .caller_had = submission_had,
	                              .has_published = has_published,
	                              .amend_policy = pool_slots_amend_policy,
	                              .ration = pool_slots_open,
	                              .before_publishing = note_output,
	                              .finish = finish};
	int signals;

	fcntl(POOL_FD, F_SETFD, FD_CLOEXEC);
	redirect(PATH("%s" MESSAGES_NAME, plan->pool.directory),
	         O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, STDERR_FILENO);
	redirect(PATH("%s" GIVEN_NAME INPUT_NAME, plan->pool.directory), O_RDONLY, STDIN_FILENO);
	if (submission_load(plan, watch, plan->pool.directory, e) < 0 ||
	    prepare_stores(plan, watch, e) < 0 || (signals = catch_signals(e)) < 0)
		return -1;
	pool.directory = plan->pool.directory;
	return run_job(plan, watch, &pool, signals, e);
}
