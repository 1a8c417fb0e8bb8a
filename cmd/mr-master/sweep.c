#include "sweep.h"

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
	if (strlen(id) == 16 && strspn(id, "0123456789abcdef") == 16)
		memcpy(job, id, 17);
	line->bad = true;
}

bool
journal_job(const char *journal, char job[17])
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
	char *link = format_string("%s" STAGING_LINK, directory), staging[PATH_MAX] = "", owner[17];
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

void
sweep(const char *scratch, const char *output)
{
	DIR *listing = opendir(scratch);
	const struct dirent *entry;
	struct error ignored;

	while (listing != NULL && (entry = next_entry(listing)) != NULL) {
		const char *job = entry->d_name + strlen(JOB_PREFIX);
		char *directory;
		int lock;

		if (!bytes_start_with(bytes_of(entry->d_name), bytes_of(JOB_PREFIX)) ||
		    strlen(job) != 16 || strspn(job, "0123456789abcdef") != 16)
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
