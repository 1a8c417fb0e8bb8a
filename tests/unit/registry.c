/* registry - a pool's jobs through crashes, with no process. It works in the current directory. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/tree.h"
#include "pool/registry.h"

#define STATE "state"
#define JOURNAL STATE JOURNAL_NAME
#define FIRST "aa00000000000001"
#define SECOND "aa00000000000002"
#define THIRD "bb00000000000003"
enum { HISTORY = 10 };

static struct registry r = {.fd = -1};
static struct error e;

static void
require(bool holds, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d does not hold; the last error was: %s\n", line, e.text);
	exit(EXIT_FAILURE);
}
#define REQUIRE(claim) require(claim, __LINE__)

/* Closing writes nothing, so this is what a crash leaves. */
static void
restart(uint64_t history)
{
	registry_close(&r);
	REQUIRE(registry_check(STATE, &e) == 0 && registry_open(&r, STATE, history, &e) == 0);
}

static void
start_afresh(void)
{
	tree_remove(STATE);
	REQUIRE(mkdir(STATE, 0700) == 0);
	restart(HISTORY);
}

static struct job_entry *
arrive(const char *user, const char *id)
{
	const struct job_request request = {id, "a\tname", PRIORITY_NORMAL, "", "", "bob", ""};
	struct job_entry *j = registry_add(&r, user, &request);

	REQUIRE(mkdir(j->directory, 0700) == 0);
	return j;
}

static struct job_entry *
submit(const char *user, const char *id)
{
	struct job_entry *j = arrive(user, id);

	REQUIRE(registry_accept(&r, j));
	return j;
}

static const struct job_record *
record_of(const char *id)
{
	const struct job_entry *j = registry_find(&r, id, &e);

	REQUIRE(j != NULL);
	return &j->record;
}

static off_t
journal_size(void)
{
	struct stat st = {0};

	REQUIRE(stat(JOURNAL, &st) == 0);
	return st.st_size;
}

static void
only_accepted_jobs_survive(void)
{
	const struct job_record *job;

	submit("ann", FIRST);
	arrive("ann", SECOND);
	REQUIRE(mkdir(STATE "/jobs/notes", 0700) == 0);
	restart(HISTORY);
	job = record_of("aa");
	REQUIRE(job->state == JOB_QUEUED && strcmp(job->request.name, "a\tname") == 0);
	REQUIRE(strcmp(job->request.pool, "ann") == 0 && strcmp(job->request.viewers, "bob") == 0);
	REQUIRE(access(STATE "/jobs/" FIRST, F_OK) == 0 && access(STATE "/jobs/notes", F_OK) == 0);
	REQUIRE(access(STATE "/jobs/" SECOND, F_OK) < 0);
}

static void
a_running_job_is_queued_again_in_its_turn(void)
{
	struct job_entry *j = submit("ann", SECOND);

	submit("ann", FIRST);
	REQUIRE(registry_start(&r, j));
	j->record.request.priority = PRIORITY_LOW;
	j->record.flags = JOB_TO_BE_KILLED;
	REQUIRE(registry_save(&r, j));
	restart(HISTORY);
	j = TAILQ_FIRST(&r.active.jobs);
	REQUIRE(r.active.count == 2 && &j->record == record_of(SECOND));
	REQUIRE(j->record.state == JOB_QUEUED && j->record.started > 0);
	REQUIRE(j->record.request.priority == PRIORITY_LOW && j->record.flags == JOB_TO_BE_KILLED);
	REQUIRE(registry_find(&r, "aa", &e) == NULL && registry_find(&r, "", &e) == NULL);
}

/* Wherever the journal is cut, all that was reported before that point holds. */
static void
every_torn_journal_recovers(void)
{
	const off_t header = journal_size();
	struct job_entry *j = submit("ann", FIRST);
	const off_t accepted = journal_size();
	struct buffer whole = {0};

	REQUIRE(registry_start(&r, j) && registry_end(&r, j, JOB_FAILED));
	REQUIRE(read_file(JOURNAL, &whole, &e) == 0);
	for (size_t size = (size_t)header; size <= whole.size; size++) {
		REQUIRE(write_file(JOURNAL, bytes_head(buffer_bytes(&whole), size), &e) == 0);
		restart(HISTORY);
		REQUIRE(r.history.count == (size == whole.size));
		REQUIRE(r.active.count == (size >= (size_t)accepted && size < whole.size));
	}
	REQUIRE(record_of(FIRST)->state == JOB_FAILED);
	buffer_free(&whole);
}

static void
the_history_drops_what_ended_first(void)
{
	struct job_entry *first = submit("ann", FIRST), *second = submit("ann", SECOND);

	REQUIRE(registry_end(&r, second, JOB_KILLED) && registry_end(&r, first, JOB_SUCCEEDED));
	registry_trim(&r, 1);
	REQUIRE(access(STATE "/jobs/" SECOND, F_OK) < 0);
	submit("bob", SECOND);
	restart(1);
	REQUIRE(record_of(FIRST)->state == JOB_SUCCEEDED && r.history.count == 1);
	REQUIRE(record_of(SECOND)->state == JOB_QUEUED &&
	        strcmp(record_of(SECOND)->user, "bob") == 0);
}

static void
the_journal_stays_short(void)
{
	struct job_entry *j = submit("ann", FIRST);
	const off_t one_record = journal_size();

	arrive("ann", THIRD);
	for (int i = 0; i < 5000; i++)
		REQUIRE(registry_start(&r, j));
	REQUIRE(journal_size() < 1100 * one_record && registry_end(&r, j, JOB_SUCCEEDED));
	restart(HISTORY);
	REQUIRE(record_of(FIRST)->state == JOB_SUCCEEDED && r.active.count == 0);
}

static void
count_failure(void *count)
{
	++*(int *)count;
}

static void
nothing_follows_a_failed_write(void)
{
	struct job_entry *j = submit("ann", FIRST);
	const int writable = r.fd;
	int failures = 0;

	r.on_failure = count_failure;
	r.context = &failures;
	r.fd = open(JOURNAL, O_RDONLY);
	REQUIRE(!registry_end(&r, j, JOB_SUCCEEDED));
	close(r.fd);
	r.fd = writable;
	REQUIRE(!registry_accept(&r, arrive("ann", SECOND)) && failures == 1);
	registry_trim(&r, 0);
	restart(HISTORY);
	REQUIRE(record_of("aa")->state == JOB_QUEUED && access(STATE "/jobs/" FIRST, F_OK) == 0);
}

int
main(void)
{
	static void (*const tests[])(void) = {
	    only_accepted_jobs_survive,  a_running_job_is_queued_again_in_its_turn,
	    every_torn_journal_recovers, the_history_drops_what_ended_first,
	    the_journal_stays_short,     nothing_follows_a_failed_write};

	for (size_t i = 0; i < LENGTH(tests); i++) {
		start_afresh();
		tests[i]();
	}
	registry_close(&r);
	return EXIT_SUCCESS;
}
