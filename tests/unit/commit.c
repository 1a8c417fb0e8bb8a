/*
 * commit - commit, revoke, recover and publish, with no worker or event loop, in the working
 * directory. A run is forked only so that it can die at any call that changes a file.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "mr-master/commit.h"
#include "mr-master/publish.h"
#include "mr-master/recovery.h"
#include "os/tree.h"
#include "ship/shipping.h"

enum { MAPS = 3, PARTS = 2, CRASHED = 100, UNPUBLISHED = 101 };
#define JOURNAL_PATH ".out.mr-stage/journal"

struct scenario {
	unsigned crash_at;   /* the step before which it dies, or 0 */
	bool loses_map;      /* between its reducers; the map then comes out otherwise */
	bool stops_at_loss;  /* before the map has run again */
	bool stops;          /* before publishing */
	bool damages_part;   /* just before publishing */
	uint64_t last_input; /* the version of the last map's */
};

static unsigned steps_left, crash_step;
static bool can_exchange = true;
static struct error e;

#define EXPECT(holds)                                                                              \
	((holds) ? (void)0                                                                         \
	         : (printf("line %d, crash at step %u: %s\n%s\n", __LINE__, crash_step, #holds,    \
	                   e.text),                                                                \
	            fflush(stdout), abort()))

static void
step(void)
{
	if (steps_left > 0 && --steps_left == 0)
		_exit(CRASHED);
}

/* These stand in for libc's. A write is two steps, so that the journal can be torn. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t
write(int fd, const void *data, size_t size)
{
	step();
	if (steps_left == 1 && (fcntl(fd, F_GETFL) & O_APPEND))
		syscall(SYS_write, fd, data, size / 2);
	step();
	return syscall(SYS_write, fd, data, size);
}

int
fsync(int fd)
{
	step();
	return fd < 0 ? -1 : 0;
}

int
renameat2(int from_at, const char *from, int to_at, const char *to, unsigned flags)
{
	step();
	errno = EINVAL;
	return (flags & RENAME_EXCHANGE) && !can_exchange
	           ? -1
	           : (int)syscall(SYS_renameat2, from_at, from, to_at, to, flags);
}

int
rename(const char *from, const char *to)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int
mkdir(const char *path, mode_t mode)
{
	step();
	return mkdirat(AT_FDCWD, path, mode);
}

int
unlinkat(int at, const char *path, int flags)
{
	step();
	return (int)syscall(SYS_unlinkat, at, path, flags);
}

int
unlink(const char *path)
{
	return unlinkat(AT_FDCWD, path, 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A map writes its input's version and its own process and attempt; a reducer, all that. */
static void
compute(struct task_table *t, struct attempt_id id, struct buffer *text)
{
	if (id.phase == PHASE_MAP)
		buffer_printf(text, "input %ju, by %d.%u\n",
		              (uintmax_t)task_entry(t, id)->fingerprint, (int)getpid(), id.number);
	for (struct attempt_id map = {PHASE_MAP}; id.phase == PHASE_REDUCE && map.task < MAPS;
	     map.task++) {
		struct paths p = committed_paths(t, map);

		EXPECT(read_file(p.output, text, &e) == 0);
	}
}

/* What a worker does. No file of the attempt's name may be there already. */
static struct outcome
run_attempt(struct task_table *t, struct attempt_id id)
{
	struct paths p = attempt_paths(t, id);
	struct buffer text = {0};
	int fd;

	EXPECT(record_start(t, &(struct assignment){id, .output = p.output}, 0, &e) == 0);
	compute(t, id, &text);
	EXPECT((fd = open_file(p.output, O_WRONLY | O_CREAT | O_EXCL, &e)) >= 0);
	EXPECT(close_written(fd, p.output, write_fully(fd, p.output, buffer_bytes(&text), &e),
	                     &e) == 0);

	const struct outcome done = {id, ENDED_DONE, .digest = hash_bytes(buffer_bytes(&text), 0)};

	buffer_free(&text);
	return done;
}

/* Returns 1 if it had to run. */
static int
finish_task(struct recovery *r, enum phase phase, uint32_t task)
{
	struct task_table *t = r->table;
	struct attempt_id id = {phase, task};
	int adopted;

	id.number = task_entry(t, id)->first_attempt++;
	EXPECT((adopted = recovery_adopt(r, id, true, &(struct buffer){0}, &e)) >= 0);
	if (adopted == ADOPT_DONE)
		return 0;

	const struct outcome done = run_attempt(t, id);

	EXPECT(commit_attempt(t, &done, 0, NULL, &e) == 0);
	return 1;
}

/* Returns how many attempts it ran. */
static int
run_job(const struct plan *plan, struct scenario s)
{
	const struct attempt_id lost = {PHASE_MAP, 1}, first_part = {PHASE_REDUCE};
	const struct watch watch = {0};
	const struct machines here = {&in_scratch, &local_part};
	const struct job_supervisor user = {.hash_shipped = shipped_fingerprint};
	struct job_dirs dirs;
	struct task_table t;
	struct recovery r;
	int ran = 0;

	EXPECT(job_dirs_open(&dirs, plan, &watch, &here, &user, &e) == 0 &&
	       job_dirs_make(&dirs, &e) == 0);
	t = task_table_new(&dirs);
	EXPECT(recovery_open(&r, &t, &e) == 0);
	t.tasks[PHASE_REDUCE] = PARTS;
	for (uint32_t i = 0; i < MAPS; i++) {
		task_entry(&t, (struct attempt_id){PHASE_MAP, t.tasks[PHASE_MAP]++})->fingerprint =
		    i == MAPS - 1 ? s.last_input : 0;
		ran += finish_task(&r, PHASE_MAP, i);
	}
	ran += finish_task(&r, PHASE_REDUCE, 0);
	if (s.loses_map) {
		EXPECT(revoke_task(&t, lost, &e) == 0);
		if (s.stops_at_loss)
			return ran;
		ran += finish_task(&r, PHASE_MAP, lost.task);
		EXPECT(revoke_task(&t, first_part, &e) == 0);
		ran += finish_task(&r, PHASE_REDUCE, 0);
	}
	ran += finish_task(&r, PHASE_REDUCE, 1);
	if (s.damages_part)
		EXPECT(truncate(committed_paths(&t, first_part).output, 1) == 0);
	if (s.stops)
		return ran;
	if (assemble_output(&t, false, &e) < 0 || committer_publish(&dirs.committer, &e) < 0)
		return UNPUBLISHED;
	job_dirs_close(&dirs, false);
	return ran;
}

static int
run(struct scenario s)
{
	static const char *const settings[][2] = {{"output", "out"},
	                                          {"scratch", "scratch"},
	                                          {"reducers", "2"},
	                                          {"resume", ""},
	                                          {"overwrite", ""}};
	const pid_t pid = fork();
	int status;

	if (pid == 0) {
		struct plan plan = plan_new();

		for (size_t i = 0; i < LENGTH(settings); i++)
			EXPECT(job_set(&plan, &(struct watch){0}, settings[i][0], settings[i][1],
			               &e) == 1);
		EXPECT(plan_compile(&plan, MASTER, &e) == 0);
		steps_left = s.crash_at;
		_exit(run_job(&plan, s));
	}
	EXPECT(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}

static size_t
count_matches(const char *pattern)
{
	glob_t found = {0};
	const size_t count = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ? found.gl_pathc : 0;

	globfree(&found);
	return count;
}

/* The output must be whole, and its parts made from the same maps. Returns its input's version. */
static uint64_t
published_version(void)
{
	struct buffer first = {0}, second = {0};
	const char *line;
	uint64_t version = 0;

	EXPECT(count_matches("out/*") == PARTS + 1 && access("out/_SUCCESS", F_OK) == 0);
	EXPECT(read_file("out/part-00000", &first, &e) == 0 &&
	       read_file("out/part-00001", &second, &e) == 0);
	EXPECT(bytes_equal(buffer_bytes(&first), buffer_bytes(&second)));
	line = buffer_string(&first);
	for (int i = 0; i < MAPS; i++, line++) {
		EXPECT(starts_with(line, "input "));
		version = strtoull(line + strlen("input "), NULL, 10);
		EXPECT((line = strchr(line, '\n')) != NULL);
	}
	EXPECT(*line == '\0');
	buffer_free(&first);
	buffer_free(&second);
	return version;
}

/* A run that is left alone must publish that version and leave nothing. Returns its attempts. */
static int
finish(uint64_t version)
{
	const int ran = run((struct scenario){.last_input = version});

	EXPECT(ran <= MAPS + PARTS && published_version() == version);
	EXPECT(count_matches("{.out*,scratch/*}") == 0);
	return ran;
}

static void
test_what_is_taken_over(void)
{
	EXPECT(finish(1) == MAPS + PARTS);
	EXPECT(run((struct scenario){.stops = true, .last_input = 2}) == MAPS + PARTS);
	EXPECT(published_version() == 1 && finish(2) == 0);

	/* New input costs its map and every reducer. */
	EXPECT(run((struct scenario){.stops = true, .last_input = 3}) == MAPS + PARTS);
	EXPECT(finish(4) == 1 + PARTS);

	/* So does a lost map, though the journal still has the first reducer's commit. */
	EXPECT(run((struct scenario){.loses_map = true, .stops_at_loss = true, .last_input = 5}) ==
	       MAPS + 1);
	EXPECT(finish(5) == 1 + PARTS);

	/* A damaged part is neither published nor taken over. */
	EXPECT(run((struct scenario){.damages_part = true, .last_input = 6}) == UNPUBLISHED);
	EXPECT(published_version() == 5 && finish(6) == 1);
}

/* As after a power cut, the files of later attempts are there, and the journal's end is not. */
static void
test_lost_records(void)
{
	struct stat st;

	for (off_t size = 0;; size += 41) {
		EXPECT(run((struct scenario){.loses_map = true, .stops = true, .last_input = 7}) ==
		       MAPS + PARTS + 2);
		EXPECT(stat(JOURNAL_PATH, &st) == 0 &&
		       truncate(JOURNAL_PATH, MIN(size, st.st_size)) == 0);

		const int ran = finish(7);

		EXPECT(size > 0 || ran == MAPS + PARTS);
		if (size >= st.st_size) {
			EXPECT(ran == 0);
			return;
		}
	}
}

/* The run that recovers dies at the same step, and the third must finish. */
static void
test_crashes(void)
{
	uint64_t old = published_version();
	bool has_crashed = true, was_between = false;

	for (crash_step = 1; has_crashed; crash_step++, old++) {
		const struct scenario s = {crash_step, .loses_map = true, .last_input = old + 1};

		has_crashed = run(s) == CRASHED;
		if (access("out", F_OK) == 0)
			EXPECT(published_version() - old <= 1);
		else
			was_between = true;
		EXPECT(run(s) != UNPUBLISHED);
		finish(old + 1);
	}
	/* Only where the old output must be moved away first is there ever none. */
	EXPECT(crash_step > 50 && was_between == !can_exchange);
	printf("%u steps\n", crash_step - 2);
	fflush(stdout);
}

int
main(void)
{
	EXPECT(mkdir("scratch", 0700) == 0);
	test_what_is_taken_over();
	test_lost_records();
	test_crashes();
	can_exchange = false;
	test_crashes();
	return 0;
}
