#include "job_dirs.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "mr-master/pool/pool_job.h"
#include "os/lockdir.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "output/staging.h"
#include "output/upload.h"
#include "store/store.h"
#include "task/sweep.h"

static void
trim_slashes(char *path, size_t least)
{
	for (size_t size = strlen(path); size > least && path[size - 1] == '/';)
		path[--size] = '\0';
}

static unsigned
count_missing(const char *path)
{
	char *parent = parent_directory(path);
	const unsigned count =
	    strcmp(parent, path) != 0 && access(path, F_OK) < 0 && errno == ENOENT
	        ? 1 + count_missing(parent)
	        : 0;

	free(parent);
	return count;
}

static void
remove_parents(const char *path, unsigned count)
{
	char *parent = parent_directory(path);

	if (count > 0 && rmdir(parent) == 0)
		remove_parents(parent, count - 1);
	free(parent);
}

/* The allocated path with no links but perhaps its last part, or NULL. */
static char *
with_real_parent(const char *given)
{
	char *parent = parent_directory(given), *real = realpath(parent, NULL);
	char *path = real != NULL
	                 ? format_string("%s/%s", real + (strcmp(real, "/") == 0), basename(given))
	                 : NULL;

	free(real);
	free(parent);
	return path;
}

/* A link leads nowhere while its output is being replaced, and stays so if that run dies. */
static char *
follow_to_staged(const char *link)
{
	char target[PATH_MAX] = "", *parent, *joined, *output, *staging;

	if (readlink(link, target, sizeof target - 1) <= 0)
		return NULL;
	trim_slashes(target, 1);
	parent = parent_directory(link);
	joined = format_string("%s/%s", *target == '/' ? "" : parent, target);
	output = with_real_parent(joined);
	staging = output != NULL ? staging_path(output) : NULL;
	if (staging != NULL && access(staging, F_OK) < 0) {
		free(output);
		output = NULL;
	}
	free(staging);
	free(joined);
	free(parent);
	return output;
}

/* However the output is spelt, two runs for it must meet at one lock. */
static int
locate_output(struct job_dirs *p, struct error *e)
{
	char *given = copy_string(p->plan->output.path), *parent;

	trim_slashes(given, 1);
	parent = parent_directory(given);
	if ((p->output = realpath(given, NULL)) == NULL &&
	    (p->output = follow_to_staged(given)) == NULL) {
		p->new_parents = strstr(parent, "..") == NULL ? count_missing(parent) : 0;
		if (make_directories(parent, e) == 0 &&
		    (p->output = with_real_parent(given)) == NULL)
			fail_errno(e, "%s", SHOW(parent));
	}
	free(parent);
	free(given);
	if (p->output == NULL)
		return -1;
	p->staging = staging_path(p->output);
	return 0;
}

static int
locate_in_store(struct job_dirs *p, struct error *e)
{
	char *scratch = realpath(p->plan->resources.scratch.items[0], NULL), *spelling;

	if (scratch == NULL)
		return fail_errno(e, "%s: cannot use it for scratch files",
		                  SHOW(p->plan->resources.scratch.items[0]));
	p->output = copy_string(p->plan->output.path);
	trim_slashes(p->output, store_prefix(p->output));
	spelling = store_spelling(p->output);
	p->staging = format_string("%s/.%016" PRIx64 STAGING_ENDING, scratch,
	                           hash_bytes(bytes_of(spelling), geteuid()));
	free(spelling);
	free(scratch);
	return 0;
}

static int
survey_output(const struct job_dirs *p, struct error *e)
{
	struct stat st;
	char *mark;
	bool is_whole;

	if (p->in_store)
		return upload_survey(p->output, e);
	if (lstat(p->output, &st) < 0)
		return errno == ENOENT ? OUTPUT_ABSENT
		                       : fail_errno(e, "%s", SHOW(p->plan->output.path));
	mark = format_string("%s/_SUCCESS", p->output);
	is_whole = S_ISDIR(st.st_mode) && access(mark, F_OK) == 0;
	free(mark);
	return is_whole ? OUTPUT_WHOLE : OUTPUT_FOREIGN;
}

int
job_dirs_check_output(struct job_dirs *p, struct error *e)
{
	const char *given = p->plan->output.path;
	const int standing = survey_output(p, e);
	const bool is_ours = standing == OUTPUT_WHOLE;

	if (!(p->replaces = is_ours || standing == OUTPUT_FOREIGN))
		return standing < 0 ? -1 : 0;
	if (!p->plan->output.overwrite)
		return fail(e, FAULT_DATA, "%s: the output exists; choose another%s", SHOW(given),
		            is_ours ? ", or add --overwrite" : "");
	return is_ours
	           ? 0
	           : fail(e, FAULT_DATA,
	                  "%s: --overwrite replaces only a job's output, and this has no _SUCCESS",
	                  SHOW(given));
}

static void
ignore_line(const char *kind, struct tsv_line *line, void *context)
{
	(void)kind, (void)line, (void)context;
}

static int
open_staging(struct job_dirs *p, struct error *e)
{
	int64_t sound = 0;

	p->in_store = store_holds(p->plan->output.path);
	if ((p->in_store ? locate_in_store : locate_output)(p, e) < 0)
		return -1;
	if ((p->staging_lock = lockdir_acquire_for_run(p->staging, e)) < 0)
		return e->fault == FAULT_BUSY && e->number != ENOLCK
		           ? fail(e, FAULT_BUSY, "%s: another run is making this output",
		                  SHOW(p->plan->output.path))
		           : -1;
	if (staging_recover(p->staging, e) < 0) {
		lockdir_release(p->staging, &p->staging_lock);
		return -1;
	}
	p->journal = format_string("%s" JOURNAL_NAME, p->staging);
	p->is_published = p->plan->pool.directory != NULL && pool_job_has_published(p);
	if (!p->is_published &&
	    (job_dirs_check_output(p, e) < 0 ||
	     staging_check(p->staging, p->in_store ? NULL : p->output, p->replaces, e) < 0)) {
		/* A forgotten --overwrite must not cost an earlier run its work. */
		if (access(p->journal, F_OK) == 0)
			lockdir_release(p->staging, &p->staging_lock);
		return -1;
	}
	/* A journal that cannot be read, as one from a later release, is not ours to clear. */
	p->resumed = p->plan->output.resume ||
	             (p->plan->pool.directory != NULL && journal_job(p->journal, p->job) &&
	              strcmp(p->job, basename(p->plan->pool.directory)) == 0);
	if (p->resumed && access(p->journal, F_OK) == 0 &&
	    (sound = journal_replay(p->journal, ignore_line, NULL, e)) < 0) {
		p->resumed = false;
		lockdir_release(p->staging, &p->staging_lock);
		return -1;
	}
	p->resumed = p->resumed && journal_job(p->journal, p->job);
	if (!p->resumed) {
		lockdir_clear(p->staging, NULL, NULL);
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
	const char *kept_for = p->output != NULL ? p->output : "-";
	const struct strings *directories = &p->work.directories;
	char *pointer;
	int added =
	    work_dirs_add(&p->work, scratch, p->job,
	                  p->resumed || p->plan->pool.directory != NULL ? CLAIM_RESUMED : CLAIM_NEW,
	                  p->watch->keep || job_dirs_stay(p, true) ? kept_for : NULL, e);

	if (added <= 0 || p->staging == NULL)
		return MIN(added, 0);
	pointer = format_string("%s" STAGING_POINTER, directories->items[directories->count - 1]);
	added = write_pointer(pointer, p->staging, e);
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

	*p = (struct job_dirs){plan, watch, .staging_lock = -1, .journal_fd = -1, .copy_fd = -1};
	result = plan->output.path != NULL ? open_staging(p, e) : 0;
	if (result < 0 && p->staging_lock < 0)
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
		sweep(plan->resources.scratch.items[i], result == 0 ? p->output : NULL, p->job);
	if (result < 0 || begin_journal(p, e) < 0)
		return -1;
	if (watch->keep && prepare_to_keep(p, e) < 0)
		return -1;
	return p->staging != NULL && !p->is_published &&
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

	if (kept && !resumable && p->staging != NULL)
		keep_journal(p);
	if (kept)
		warnx("the job is kept in %s", p->work.directories.items[0]);
	close_fd(&p->journal_fd);
	close_fd(&p->copy_fd);
	/* The staging directory goes first: it is through the others that a later run finds it. */
	if (p->staging_lock >= 0 && !resumable)
		staging_remove(p->staging, &p->staging_lock);
	lockdir_release(p->staging, &p->staging_lock);
	work_dirs_close(&p->work, kept || resumable);
	if (!began && p->output != NULL)
		remove_parents(p->output, p->new_parents);
	free(p->output);
	free(p->staging);
	free(p->journal);
}
