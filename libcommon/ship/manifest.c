#include "ship/manifest.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/move_tree.h"
#include "os/shell.h"
#include "os/tree.h"
#include "proto/protocol.h"
#include "ship/cache.h"
#include "ship/named_files.h"
#include "ship/shipping.h"

/* A larger file that a command merely names is taken for data on a shared file system. */
#define NAMED_MOST (64 * MIB)

struct manifest {
	const char *directory;
	const struct plan *plan;
	size_t root_size, copies;
	struct buffer lines, modules;
	struct strings seen;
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
	return *word == '/' || starts_with(word, "../") || strstr(word, "/../") != NULL;
}

/* The file is ours, and does not change. */
static int
offer(const struct manifest *m, const char *path, struct hex *digest, struct error *e)
{
	struct path offered;

	if (digest_file(path, digest, e) < 0)
		return -1;
	offered = format_path("%s/%s" SHIPPED_ENDING, m->directory, digest->text);
	unlink(offered.text);
	return link(path, offered.text) == 0
	           ? 0
	           : move_tree(path, offered.text, MOVE_COPY | MOVE_UNSYNCED, e);
}

/* Can every user of this machine reach it, and read it? */
static bool
is_public(const char *path)
{
	char real[PATH_MAX];
	struct stat st;

	if (path == NULL || realpath(path, real) == NULL || stat(real, &st) < 0 ||
	    !S_ISREG(st.st_mode) || !(st.st_mode & S_IROTH))
		return false;
	for (char *slash; (slash = strrchr(real, '/')) > real;) {
		*slash = '\0';
		if (stat(real, &st) < 0 || !(st.st_mode & S_IXOTH))
			return false;
	}
	return true;
}

static uint64_t
mode_of(const struct stat *st, const char *original)
{
	return (st->st_mode & ACCESSPERMS) | (is_public(original) ? MODE_PUBLIC : 0);
}

/* Programs compare the times of an index and of what it indexes. */
static uint64_t
nanoseconds(const struct stat *st)
{
	return (uint64_t)MAX(st->st_mtim.tv_sec, 0) * 1000000000 + (uint64_t)st->st_mtim.tv_nsec;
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
		tsv_add(&m->lines, "ssusu", "file", name, mode_of(st, original), digest.text,
		        nanoseconds(st));
		free(original);
	} else if (strchr(name, '/') != NULL && readlink(path, target, sizeof target - 1) > 0) {
		/* A link at the top is to something that a command names, and comes later. */
		tsv_add(&m->lines, "sss", "link", name, target);
	}
	return 0;
}

/* A copy, so that editing a script cannot change a running job. With none, the digest is "". */
static int
offer_copy(struct manifest *m, const char *path, const struct stat *st, struct hex *digest,
           struct error *e)
{
	const struct path copy = format_path("%s" NAMED_NAME "/%zu", m->directory, m->copies++);
	char real[PATH_MAX];

	*digest = (struct hex){""};
	if (realpath(path, real) == NULL || !S_ISREG(st->st_mode) ||
	    (size_t)st->st_size > NAMED_MOST || access(real, R_OK) < 0)
		return 0;
	if (move_tree(real, copy.text, MOVE_COPY | MOVE_UNSYNCED, e) < 0)
		return -1;
	return offer(m, copy.text, digest, e);
}

bool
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
is_script(const char *path, const char *interpreter)
{
	int fd = open_file(path, O_RDONLY, IGNORED);
	char start[128] = "";
	const bool is =
	    fd >= 0 && read_fully(fd, path, start, sizeof start - 1, 0, IGNORED) > 0 &&
	    starts_with(start, "#!") &&
	    memmem(start, strcspn(start, "\n"), interpreter, strlen(interpreter)) != NULL;

	close_fd(&fd);
	return is;
}

/*
 * Python takes a module that is not in a directory's listing for missing, and never looks for it.
 * So the modules beside a script are listed, for a worker to put something in their places.
 */
static void
add_modules(struct manifest *m, const char *script)
{
	enum { MODULES_MOST = 1000 };
	const int above = (int)(basename(script) - script);
	struct buffer pattern = {0};
	glob_t found = {0};
	struct stat st;

	shell_escape_pattern(&pattern, (struct bytes){script, (size_t)above});
	buffer_printf(&pattern, "{*.py,*/__init__.py}");
	if (!strings_has(&m->seen, buffer_string(&pattern))) {
		strings_add(&m->seen, buffer_string(&pattern));
		glob(buffer_string(&pattern), GLOB_BRACE, NULL, &found);
	}
	buffer_free(&pattern);
	for (size_t i = 0; i < MIN(found.gl_pathc, MODULES_MOST); i++) {
		const char *file = found.gl_pathv[i];
		char *path = absolute_path(file, IGNORED);

		if (path != NULL && stat(path, &st) == 0)
			tsv_add(&m->modules, "sssx", "module",
			        PATH("%.*s", above + (int)strcspn(file + above, "/"), file), path,
			        file_stamp(&st, 0));
		free(path);
	}
	globfree(&found);
}

static bool
is_python(const char *path)
{
	const char *ending = strrchr(path, '.');

	return (ending != NULL && strcmp(ending, ".py") == 0) || is_script(path, "python");
}

/* The script that PATH has by that name. One too large to copy is left out, as a binary is. */
static int
add_script(struct manifest *m, const char *word, struct error *e)
{
	char *found = search_path(word),
	     *path = found != NULL ? absolute_path(found, IGNORED) : NULL;
	struct hex digest;
	struct stat st;
	int result = 0;

	if (path != NULL && !is_system_file(path) && is_script(path, "") && stat(path, &st) == 0 &&
	    (result = offer_copy(m, path, &st, &digest, e)) == 0 && *digest.text != '\0') {
		tsv_add(&m->lines, "ssssx", "program", word, digest.text, path, file_stamp(&st, 0));
		if (is_python(path))
			add_modules(m, path);
	}
	if (found != NULL && starts_with(word, "python"))
		add_modules(m, "");
	free(found);
	free(path);
	return result;
}

/* The file or directory that has that path. */
static int
add_named(struct manifest *m, const char *word, const char *command, struct error *e)
{
	char *path = sibling_path(basename(word));
	const bool is_ours = strcmp(word, path) == 0 && starts_with(basename(word), "mr-");
	struct hex digest;
	struct stat st;

	free(path);
	if (is_ours)
		tsv_add(&m->lines, "ss", "ours", word);
	if (is_ours || is_system_file(word) || stat(word, &st) < 0 ||
	    (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)) ||
	    (leads_outside(word) && strstr(command, word) == NULL))
		return 0;
	if (offer_copy(m, word, &st, &digest, e) < 0 || (path = absolute_path(word, e)) == NULL)
		return -1;
	tsv_add(&m->lines, "sssxusu", "named", word, path,
	        S_ISREG(st.st_mode) ? file_stamp(&st, 0) : 0, mode_of(&st, path), digest.text,
	        S_ISREG(st.st_mode) ? nanoseconds(&st) : 0);
	if (S_ISREG(st.st_mode) && is_python(path))
		add_modules(m, word);
	free(path);
	return 0;
}

static int
add_command(struct manifest *m, const char *command, struct error *e)
{
	struct strings words = {0};
	int result = 0;

	add_named_files(command, &words);
	for (size_t i = 0; result == 0 && i < words.count; i++) {
		const char *word = words.items[i];

		if (*word != '\0' && !strings_has(&m->seen, word)) {
			strings_add(&m->seen, word);
			result = add_script(m, word, e) < 0 ? -1 : add_named(m, word, command, e);
		}
	}
	strings_free(&words);
	return result;
}

static void
add_places(struct manifest *m)
{
	struct strings places = shipped_places(m->plan);

	for (size_t i = 0; i < places.count; i += 2) {
		char *path = absolute_path(places.items[i + 1], IGNORED);

		if (path != NULL)
			tsv_add(&m->lines, "ssss", "place", places.items[i], places.items[i + 1],
			        path);
		free(path);
	}
	strings_free(&places);
}

int
manifest_make(const struct plan *plan, const struct watch *watch, const char *job_directory,
              struct hex *digest, struct error *e)
{
	const struct path shipped = format_path("%s" SHIPPED_NAME, job_directory),
	                  named = format_path("%s" NAMED_NAME, job_directory),
	                  list = format_path("%s/manifest", named.text);
	struct manifest m = {job_directory, plan, strlen(shipped.text)};
	struct strings commands = list_commands(plan, watch);
	int result = 0;

	tree_remove(named.text);
	if (mkdir(named.text, 0700) < 0)
		result = fail_errno(e, "%s", SHOW(named.text));
	else if (ships_files(plan))
		result = tree_walk(shipped.text, add_shipped, &m, e);
	add_places(&m);
	for (size_t i = 0; result == 0 && i < commands.count; i++)
		result = add_command(&m, commands.items[i], e);
	buffer_add(&m.lines, buffer_bytes(&m.modules));
	*digest = (struct hex){""};
	if (result == 0 && m.lines.size > 0 &&
	    (result = write_file(list.text, buffer_bytes(&m.lines), e)) == 0)
		result = offer(&m, list.text, digest, e);
	buffer_free(&m.lines);
	buffer_free(&m.modules);
	strings_free(&m.seen);
	strings_free(&commands);
	return result;
}
