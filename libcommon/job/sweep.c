#include "job/sweep.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/claim.h"
#include "base/memory.h"
#include "base/tree.h"
#include "job/journal.h"

enum { WEEK = 7 * 24 * 60 * 60 };

static void
take_job(const char *kind, struct words *line, void *job)
{
	const char *id = words_take(line);

	(void)kind;
	if (is_job_id(id))
		memcpy(job, id, JOB_ID_SIZE + 1);
	line->bad = true;
}

bool
journal_job(const char *journal, char job[JOB_ID_SIZE + 1])
{
	struct error ignored;

	job[0] = '\0';
	return journal_replay(journal, take_job, job, &ignored) >= 0 && job[0] != '\0';
}

static bool
is_kept(const char *directory, const char *output)
{
	char *mark = format_string("%s" KEEP_MARK, directory);
	struct buffer its_output = {0};
	struct error ignored;
	struct stat st;
	bool kept = stat(mark, &st) == 0 && st.st_size > 0 && time(NULL) - st.st_mtime < WEEK &&
	            read_file(mark, &its_output, &ignored) == 0 &&
	            (output == NULL || strcmp(buffer_string(&its_output), output) != 0);

	buffer_free(&its_output);
	free(mark);
	return kept;
}

/* Unless a later run has taken it over. */
static void
remove_staging(const char *directory, const char *job)
{
	char *link = format_string("%s" STAGING_LINK, directory), staging[PATH_MAX] = "",
	     owner[JOB_ID_SIZE + 1];
	struct error ignored;

	if (readlink(link, staging, sizeof staging - 1) > 0 &&
	    strstr(staging, STAGING_ENDING) != NULL) {
		char *journal = format_string("%s" JOURNAL_NAME, staging);
		int lock = journal_job(journal, owner) && strcmp(owner, job) == 0
		               ? claim_directory(staging, &ignored)
		               : -1;

		if (lock >= 0)
			claim_remove(staging, &lock);
		free(journal);
	}
	free(link);
}

/* A worker's has a dash and a number after the id. */
static bool
is_job_directory(const char *name, char job[JOB_ID_SIZE + 1])
{
	uint64_t number;

	if (!starts_with(name, JOB_PREFIX))
		return false;
	name += strlen(JOB_PREFIX);
	snprintf(job, JOB_ID_SIZE + 1, "%.*s", JOB_ID_SIZE, name);
	name += strlen(job);
	return is_job_id(job) &&
	       (*name == '\0' || (*name == '-' && parse_number(name + 1, 0, UINT32_MAX, &number)));
}

void
sweep(const char *scratch, const char *output, const char *own_job)
{
	DIR *listing = opendir(scratch);
	const struct dirent *entry;
	struct error ignored;

	while (listing != NULL && (entry = next_entry(listing)) != NULL) {
		char job[JOB_ID_SIZE + 1], *directory;
		int lock;

		if (!is_job_directory(entry->d_name, job) ||
		    (own_job != NULL && strcmp(job, own_job) == 0))
			continue;
		directory = format_string("%s/%s", scratch, entry->d_name);
		if (!is_kept(directory, output) &&
		    (lock = claim_directory(directory, &ignored)) >= 0) {
			remove_staging(directory, job);
			claim_remove(directory, &lock);
		}
		free(directory);
	}
	if (listing != NULL)
		closedir(listing);
}
