#include "ship/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/move_tree.h"
#include "os/tree.h"
#include "proto/protocol.h"
#include "ship/cache.h"
#include "ship/named_files.h"
#include "ship/shipping.h"

/* A larger file that a command merely names is taken for data on a shared file system. */
#define NAMED_MOST (64 * MIB)

struct manifest {
	const char *directory, *command;
	const struct plan *plan;
	bool is_snapshot;
	size_t root_size;
	struct buffer lines;
	struct strings seen;
	int result;
	struct error *error;
};

int
digest_file(const char *path, struct hex *digest, struct error *e)
{
	struct fd_source file = fd_source(open_file(path, O_RDONLY, e), path);
	struct digest d;
	int result = file.fd < 0 ? -1 : digest_source(&file.source, &d, e);

	if (result == 0)
		*digest = digest_hex(&d);
	close_fd(&file.fd);
	return result;
}

bool
leads_outside(const char *word)
{
	return *word == '/' || strncmp(word, "../", 3) == 0 || strstr(word, "/../") != NULL;
}

/* The file is ours, and does not change. */
static int
offer(const struct manifest *m, const char *path, struct hex *digest, struct error *e)
{
	char *offered;
	int result = 0;

	if (digest_file(path, digest, e) < 0)
		return -1;
	offered = format_string("%s/%s" SHIPPED_ENDING, m->directory, digest->text);
	unlink(offered);
	if (link(path, offered) < 0)
		result = move_tree(path, offered, MOVE_COPY | MOVE_UNSYNCED, e);
	free(offered);
	return result;
}

/* Can every user of this machine reach it, and read it? */
static bool
is_public(const char *path)
{
	char *real = path != NULL ? realpath(path, NULL) : NULL;
	struct stat st;
	bool is =
	    real != NULL && stat(real, &st) == 0 && S_ISREG(st.st_mode) && (st.st_mode & S_IROTH);

	for (char *slash; is && (slash = strrchr(real, '/')) > real;) {
		*slash = '\0';
		is = stat(real, &st) == 0 && (st.st_mode & S_IXOTH);
	}
	free(real);
	return is;
}

static uint64_t
mode_of(const struct stat *st, const char *original)
{
	return (st->st_mode & ACCESSPERMS) | (is_public(original) ? MODE_PUBLIC : 0);
}

static int
add_shipped(const char *path, const struct stat *st, void *manifest, struct error *e)
{
	struct manifest *m = manifest;
	const char *name = path + m->root_size + 1;
	char target[PATH_MAX] = "";
	struct hex digest;

	if (path[m->root_size] == '\0')
		return 0;
	if (S_ISDIR(st->st_mode)) {
		tsv_add(&m->lines, "ss", "directory", name);
	} else if (S_ISREG(st->st_mode)) {
		char *original;

		if (offer(m, path, &digest, e) < 0)
			return -1;
		original = shipped_original(m->plan, name);
		tsv_add(&m->lines, "ssus", "file", name, mode_of(st, original), digest.text);
		free(original);
	} else if (strchr(name, '/') != NULL && readlink(path, target, sizeof target - 1) > 0) {
		/* A link at the top is to something that a command names, and comes later. */
		tsv_add(&m->lines, "sss", "link", name, target);
	}
	return 0;
}

/* A copy, so that editing a script cannot change a job that has begun. */
static struct hex
offer_copy(struct manifest *m, const char *path, const struct stat *st)
{
	char *copy = format_string("%s" NAMED_NAME "/%zu", m->directory, m->seen.count),
	     *real = realpath(path, NULL);
	struct hex digest = {""};

	if (real != NULL && S_ISREG(st->st_mode) && (size_t)st->st_size <= NAMED_MOST &&
	    access(real, R_OK) == 0 &&
	    (move_tree(real, copy, MOVE_COPY | MOVE_UNSYNCED, m->error) < 0 ||
	     offer(m, copy, &digest, m->error) < 0))
		m->result = -1;
	free(real);
	free(copy);
	return digest;
}

/* Each machine has its own of these. */
static bool
is_system_file(const char *path)
{
	static const char *const places[] = {"/bin/",  "/dev/", "/etc/",  "/lib/", "/lib64/",
	                                     "/proc/", "/run/", "/sbin/", "/sys/", "/usr/"};

	for (size_t i = 0; i < LENGTH(places); i++)
		if (starts_with(path, places[i]))
			return !starts_with(path, "/usr/local/bin/");
	return false;
}

static bool
is_script(const char *path)
{
	struct error ignored;
	int fd = open_file(path, O_RDONLY, &ignored);
	char start[2] = "";
	const bool is = fd >= 0 && read_fully(fd, path, start, sizeof start, 0, &ignored) == 2 &&
	                memcmp(start, "#!", 2) == 0;

	close_fd(&fd);
	return is;
}

static void
add_script(struct manifest *m, const char *word)
{
	char *path = search_path(word);
	struct stat st;

	if (path != NULL && !is_system_file(path) && is_script(path) && stat(path, &st) == 0)
		tsv_add(&m->lines, "sss", "program", word, offer_copy(m, path, &st).text);
	free(path);
}

static void
add_named(const char *word, void *manifest)
{
	struct manifest *m = manifest;
	char *ours = sibling_path(basename(word)), *path = NULL;
	struct stat st;

	if (m->result == 0 && *word != '\0' &&
	    find_choice(word, (const char *const *)m->seen.items, m->seen.count) == m->seen.count) {
		strings_add(&m->seen, word);
		add_script(m, word);
		if (strcmp(word, ours) == 0 && strncmp(basename(word), "mr-", 3) == 0)
			tsv_add(&m->lines, "ss", "ours", word);
		else if (!is_system_file(word) && stat(word, &st) == 0 &&
		         (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)) &&
		         (!leads_outside(word) || strstr(m->command, word) != NULL))
			m->result = (path = absolute_path(word, m->error)) != NULL ? 0 : -1;
	}
	if (path != NULL) {
		const struct hex digest = offer_copy(m, word, &st);
		const bool has_stamp =
		    S_ISREG(st.st_mode) && (!m->is_snapshot || *digest.text == '\0');

		tsv_add(&m->lines, "sssxus", "named", word, path,
		        has_stamp ? file_stamp(&st, 0) : 0, mode_of(&st, path), digest.text);
	}
	free(path);
	free(ours);
}

static void
add_command(const char *command, void *manifest)
{
	((struct manifest *)manifest)->command = command;
	visit_named_files(command, add_named, manifest);
}

int
manifest_make(const struct plan *plan, const struct watch *watch, const char *job_directory,
              bool is_snapshot, struct hex *digest, struct error *e)
{
	char *shipped = shipped_path(job_directory),
	     *named = format_string("%s" NAMED_NAME, job_directory),
	     *list = format_string("%s/manifest", named);
	struct manifest m = {job_directory, .plan = plan, .is_snapshot = is_snapshot,
	                     .root_size = strlen(shipped), .error = e};

	tree_remove(named);
	if (mkdir(named, 0700) < 0)
		m.result = fail_errno(e, "%s", SHOW(named));
	else if (ships_files(plan))
		m.result = tree_walk(shipped, add_shipped, &m, e);
	visit_commands(plan, watch, add_command, &m);
	*digest = (struct hex){""};
	if (m.result == 0 && m.lines.size > 0)
		m.result = write_file(list, buffer_bytes(&m.lines), e) < 0
		               ? -1
		               : offer(&m, list, digest, e);
	buffer_free(&m.lines);
	strings_free(&m.seen);
	free(list);
	free(named);
	free(shipped);
	return m.result;
}
