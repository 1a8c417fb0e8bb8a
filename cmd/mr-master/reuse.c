#include "reuse.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/claim.h"
#include "base/memory.h"
#include "base/tree.h"

#define FORMAT "mr-reuse\t1\n"
#define UNFINISHED "unfinished-"

static int
check_format(const char *directory, struct error *e)
{
	char *path = format_string("%s/format", directory);
	struct buffer text = {0};
	int result = read_file(path, &text, e);

	/* A crash may have cut it short. */
	if ((result < 0 && e->number == ENOENT) ||
	    (result == 0 && text.size < strlen(FORMAT) &&
	     bytes_start_with(bytes_of(FORMAT), buffer_bytes(&text))))
		result = write_file(path, bytes_of(FORMAT), e);
	else if (result == 0 && !bytes_equal(buffer_bytes(&text), bytes_of(FORMAT)))
		result = fail(e, FAULT_DATA,
		              "%s: not a --reuse directory of version 1, which this release reads",
		              SHOW(directory));
	buffer_free(&text);
	free(path);
	return result;
}

int
reuse_open(const char *directory, char **real, struct error *e)
{
	char *parent = parent_directory(directory);
	int lock = make_directories(parent, e);

	free(parent);
	if (lock < 0)
		return -1;
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (*real = realpath(directory, NULL)) == NULL)
		return fail_errno(e, "%s", SHOW(directory));
	if ((lock = claim_directory(*real, e)) >= 0 && check_format(*real, e) < 0)
		claim_release(*real, &lock);
	return lock;
}

char *
reuse_entry_path(const char *directory, uint64_t fingerprint)
{
	return format_string("%s/%016" PRIx64, directory, fingerprint);
}

char *
reuse_attempt_path(const char *directory, const char *job, struct attempt_id id)
{
	return format_string("%s/" UNFINISHED "%s-%s", directory, job, attempt_name(id).text);
}

int
reuse_store(const char *directory, const char *results, const struct outcome *outcome,
            const struct commit *commit, struct error *e)
{
	char *record = format_string("%s" REUSE_RECORD, results),
	     *entry = reuse_entry_path(directory, commit->fingerprint);
	int fd = open_file(record, O_WRONLY | O_CREAT | O_TRUNC, e), result = -1;
	struct buffer lines = {0};

	words_add(&lines, "sus", "journal", (uint64_t)JOURNAL_VERSION, "-");
	outcome_write(outcome, &lines);
	commit_write(commit, &lines);
	if (fd >= 0 && journal_append(fd, record, buffer_bytes(&lines), e) == 0) {
		result = rename(results, entry) == 0;
		if (result == 0 && errno != ENOTEMPTY && errno != EEXIST)
			result = fail_errno(e, "%s", SHOW(entry));
	}
	close_fd(&fd);
	buffer_free(&lines);
	free(entry);
	free(record);
	return result;
}

struct loading {
	struct attempt_id id;
	struct commit *commit;
	struct buffer *ended;
	bool complete;
	struct attempt_id made_as;
};

static void
load_line(const char *kind, struct words *line, void *loading)
{
	struct loading *l = loading;

	if (strcmp(kind, "ended") == 0) {
		struct outcome outcome = outcome_read(line);

		outcome.id = l->id;
		outcome_write(&outcome, l->ended);
		counters_free(&outcome.counters);
	} else if (strcmp(kind, "commit") == 0) {
		*l->commit = commit_read(line);
		l->made_as = l->commit->id;
		l->commit->id = l->id;
		l->complete = !line->bad;
	}
}

static int
refuse_task_name(const char *path, const struct stat *st, void *task, struct error *e)
{
	(void)st, (void)e;
	return strstr(strrchr(path, '/'), ((struct name *)task)->text) != NULL ? -1 : 0;
}

/* Side files that are named for their task do not suit one that has another number now. */
static bool
suits_task(const char *entry, struct attempt_id made_as, struct attempt_id id)
{
	struct name old = task_name(made_as);
	struct error ignored;

	return made_as.task == id.task || tree_walk(entry, refuse_task_name, &old, &ignored) == 0;
}

bool
reuse_load(const char *directory, uint64_t fingerprint, struct attempt_id id, struct commit *commit,
           struct buffer *ended)
{
	char *entry = reuse_entry_path(directory, fingerprint),
	     *record = format_string("%s" REUSE_RECORD, entry);
	struct loading loading = {id, commit, ended};
	struct error ignored;
	bool found = journal_replay(record, load_line, &loading, &ignored) >= 0 &&
	             loading.complete && suits_task(entry, loading.made_as, id);

	free(record);
	free(entry);
	return found;
}

struct in_use {
	uint64_t *fingerprints;
	size_t count;
};

static int
by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Whatever is not named as ours are is the user's, and stays. */
static bool
is_wanted(const char *name, void *in_use)
{
	const struct in_use *used = in_use;
	uint64_t fingerprint = strtoull(name, NULL, 16);

	if (strlen(name) != 16 || strspn(name, "0123456789abcdef") != 16)
		return !starts_with(name, UNFINISHED);
	return used->fingerprints == NULL || bsearch(&fingerprint, used->fingerprints, used->count,
	                                             sizeof fingerprint, by_value) != NULL;
}

void
reuse_prune(const char *directory, uint64_t *used, size_t count)
{
	if (used != NULL)
		qsort(used, count, sizeof *used, by_value);
	claim_clear(directory, is_wanted, &(struct in_use){used, count});
}
