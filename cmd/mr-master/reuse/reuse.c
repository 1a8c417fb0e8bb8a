#include "reuse.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/lockdir.h"
#include "os/tree.h"
#include "task/work_dirs.h"

#define FORMAT_WORD "mr-reuse\t"
#define UNFINISHED "unfinished-"
enum { REUSE_VERSION = 2, FINGERPRINT_DIGITS = 16 };

/* Version 1 has no seed, and entries whose fingerprints no later run has. */
static int
read_format(char *text, const char *directory, struct earlier_run *earlier, struct error *e)
{
	struct tsv_line line = tsv_line_of(text);
	uint64_t version;

	/* It is new, or a crash has cut it short. */
	if (starts_with(FORMAT_WORD, text))
		return 0;
	text[strcspn(text, "\n")] = '\0';
	line.bad = !starts_with(text, FORMAT_WORD);
	tsv_take(&line);
	version = tsv_take_number(&line, REUSE_VERSION);
	if (line.bad || version == 0)
		return fail(
		    e, FAULT_DATA,
		    "%s: not a --reuse directory of version 1 or %d, which this release reads",
		    SHOW(directory), REUSE_VERSION);
	*earlier = (struct earlier_run){version == 1 ? EARLIER_UNTRACED : EARLIER_KNOWN};
	if (line.rest != NULL)
		earlier->seed = tsv_take_hex(&line);
	return 0;
}

static int
update_format(const char *directory, uint64_t seed, struct earlier_run *earlier, struct error *e)
{
	char *path = format_string("%s/format", directory),
	     *format = format_string(FORMAT_WORD "%d\t%016" PRIx64 "\n", REUSE_VERSION, seed);
	struct buffer text = {0};
	int result = read_file(path, &text, e) < 0 && e->number != ENOENT
	                 ? -1
	                 : read_format(buffer_string(&text), directory, earlier, e);

	if (result == 0 && (earlier->kind != EARLIER_KNOWN || earlier->seed != seed))
		result = write_file(path, bytes_of(format), e);
	buffer_free(&text);
	free(format);
	free(path);
	return result;
}

int
reuse_open(const char *directory, uint64_t seed, struct earlier_run *earlier, char **real,
           struct error *e)
{
	char *parent = parent_directory(directory);
	int lock = make_directories(parent, e);

	free(parent);
	if (lock < 0)
		return -1;
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (*real = realpath(directory, NULL)) == NULL)
		return fail_errno(e, "%s", SHOW(directory));
	if ((lock = lockdir_acquire(*real, e)) >= 0 && update_format(*real, seed, earlier, e) < 0)
		lockdir_release(*real, &lock);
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

static int
write_record(const char *results, const struct reuse_record *r, struct error *e)
{
	char *path = format_string("%s" REUSE_RECORD, results);
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, e), result = -1;
	struct buffer lines = {0};

	tsv_add(&lines, "sus", "journal", (uint64_t)JOURNAL_VERSION, "-");
	tsv_add(&lines, "sxx", "input", r->input.names, r->input.digest);
	buffer_add(&lines, buffer_bytes(&r->ended));
	commit_write(&r->commit, &lines);
	if (fd >= 0)
		result =
		    close_written(fd, path, journal_append(fd, path, buffer_bytes(&lines), e), e);
	buffer_free(&lines);
	free(path);
	return result;
}

int
reuse_store(const char *directory, const char *results, const struct reuse_record *record,
            struct error *e)
{
	char *entry = reuse_entry_path(directory, record->commit.fingerprint);
	int result = write_record(results, record, e);

	if (result == 0 && (result = rename(results, entry) == 0) == 0 && errno != ENOTEMPTY &&
	    errno != EEXIST)
		result = fail_errno(e, "%s", SHOW(entry));
	free(entry);
	return result;
}

int
reuse_amend(const char *directory, const struct reuse_record *record, struct error *e)
{
	char *entry = reuse_entry_path(directory, record->commit.fingerprint);
	const int result = write_record(entry, record, e);

	free(entry);
	return result;
}

struct loading {
	struct attempt_id id;
	struct reuse_record *record;
	bool complete;
	struct attempt_id made_as;
};

static void
load_line(const char *kind, struct tsv_line *line, void *loading)
{
	struct loading *l = loading;
	struct reuse_record *r = l->record;

	if (strcmp(kind, "input") == 0) {
		r->input.names = tsv_take_hex(line);
		r->input.digest = tsv_take_hex(line);
	} else if (strcmp(kind, "ended") == 0) {
		struct outcome outcome = outcome_read(line);

		outcome.id = l->id;
		outcome_write(&outcome, &r->ended);
		counters_free(&outcome.counters);
	} else if (strcmp(kind, "commit") == 0) {
		r->commit = commit_read(line);
		l->made_as = r->commit.id;
		r->commit.id = l->id;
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
reuse_load(const char *directory, uint64_t fingerprint, struct attempt_id id,
           struct reuse_record *record)
{
	char *entry = reuse_entry_path(directory, fingerprint),
	     *path = format_string("%s" REUSE_RECORD, entry);
	struct loading loading = {id, record};
	struct error ignored;
	bool found = journal_replay(path, load_line, &loading, &ignored) >= 0 && loading.complete &&
	             record->commit.fingerprint == fingerprint &&
	             suits_task(entry, loading.made_as, id);

	free(path);
	free(entry);
	return found;
}

struct in_use {
	const char *directory;
	uint64_t *fingerprints;
	size_t count;
};

static int
by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool
is_unfinished(const char *name)
{
	struct attempt_id id;
	bool has_number;

	if (!starts_with(name, UNFINISHED))
		return false;
	name += strlen(UNFINISHED);
	return strspn(name, "0123456789abcdef") == JOB_ID_SIZE && name[JOB_ID_SIZE] == '-' &&
	       parse_name(name + JOB_ID_SIZE + 1, &id, &has_number) && has_number;
}

/* A name may look like an entry's by chance, but no file of the user's is a journal. */
static bool
is_entry(const char *directory, const char *name)
{
	char *record = format_string("%s/%s" REUSE_RECORD, directory, name);
	struct reuse_record loaded = {0};
	struct error ignored;
	const bool is =
	    journal_replay(record, load_line, &(struct loading){.record = &loaded}, &ignored) > 0;

	buffer_free(&loaded.ended);
	free(record);
	return is;
}

static bool
is_wanted(const char *name, void *in_use)
{
	const struct in_use *used = in_use;
	const uint64_t fingerprint = strtoull(name, NULL, 16);

	if (strlen(name) != FINGERPRINT_DIGITS)
		return !is_unfinished(name);
	return used->fingerprints == NULL ||
	       bsearch(&fingerprint, used->fingerprints, used->count, sizeof fingerprint,
	               by_value) != NULL ||
	       !is_entry(used->directory, name);
}

void
reuse_prune(const char *directory, uint64_t *used, size_t count)
{
	if (used != NULL)
		qsort(used, count, sizeof *used, by_value);
	lockdir_clear(directory, is_wanted, &(struct in_use){directory, used, count});
}
