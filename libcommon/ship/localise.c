#include "ship/localise.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/move_tree.h"
#include "os/shell.h"
#include "os/tree.h"
#include "ship/caller.h"
#include "ship/manifest.h"
#include "ship/mirror.h"
#include "ship/shipping.h"

#define RENAMINGS NAMED_NAME "/renamings"
#define PROGRAMS NAMED_NAME "/programs"
/* An empty file, which says that a command uses a copy of some file. */
#define HAS_COPIES NAMED_NAME "/has-copies"
/* Another, which says that it therefore cannot run in the caller's directory. */
#define NEEDS_DIRECTORY NAMED_NAME "/needs-directory"

struct localising {
	struct cache *cache;
	const struct plan *plan;
	const char *directory, *shipped;
	bool sees_caller, has_copies, needs_directory;
	struct buffer renamings; /* lines of a word and what stands for it here */
};

struct named {
	const char *word, *original;
	bool is_shared; /* the original is here too */
	mode_t mode;
	const char *digest;
	uint64_t modified; /* in nanoseconds; 0 if it is not known */
};

/* A job that was submitted under 0.3.0 has no times. */
static uint64_t
take_time(struct tsv_line *line)
{
	return line->rest != NULL ? tsv_take_number(line, UINT64_MAX) : 0;
}

static int
fetch_copy(const struct localising *l, const struct named *n, const char *path, struct error *e)
{
	if (cache_get(l->cache, n->digest, path, n->mode, e) < 0)
		return -1;
	if (n->modified > 0)
		set_modified(path, (struct timespec){(time_t)(n->modified / 1000000000),
		                                     (long)(n->modified % 1000000000)});
	return 0;
}

static bool
is_shared(const char *original, uint64_t stamp)
{
	struct stat st;

	return stat(original, &st) == 0 && (S_ISDIR(st.st_mode) || file_stamp(&st, 0) == stamp);
}

static struct path
mirrored(const struct localising *l, const char *original)
{
	return format_path("%s" MIRROR_NAME "%s", l->shipped, mirror_path(original).text);
}

/* As at the master, a link is to the path's first part, and a shipped file comes first. */
static int
add_inside_path(struct localising *l, const struct named *n, struct error *e)
{
	const char *word = n->word + (starts_with(n->word, "./") ? 2 : 0);
	const int first = (int)strcspn(word, "/"),
	          above = (int)(strlen(n->original) - strlen(word));
	const struct path top = format_path("%s/%.*s", l->shipped, first, word);
	struct path path = format_path("%s/%s", l->shipped, word);
	const bool is_submitted = l->plan->pool.snapshot != NULL;
	struct stat st;
	int result = 0;

	if (l->sees_caller && !runs_in_private_directory(l->plan) && !is_submitted &&
	    shell_is_plain(l->shipped))
		return 0;
	if (n->is_shared && lstat(top.text, &st) < 0)
		result = link_to_original(PATH("%.*s", above + first, n->original), top.text, e);
	if (lstat(path.text, &st) == 0 || *n->digest == '\0' ||
	    (lstat(top.text, &st) == 0 && !S_ISDIR(st.st_mode)))
		return result;
	/* A submitted job runs the file as it was. */
	l->needs_directory = l->has_copies = true;
	if (make_parents(l->shipped, path.text, e) < 0)
		return -1;
	return fetch_copy(l, n, path.text, e);
}

/* It may be there already, as one of the shipped files. */
static int
add_to_mirror(struct localising *l, const struct named *n, struct error *e)
{
	struct path path = mirrored(l, n->original);

	l->has_copies |= !n->is_shared;
	if (access(path.text, F_OK) == 0)
		return 0;
	if (make_parents(l->shipped, path.text, e) < 0)
		return -1;
	if (n->is_shared && link_to_original(n->original, path.text, e) == 0)
		return 0;
	return *n->digest != '\0' ? fetch_copy(l, n, path.text, e) : -1;
}

/* The new word must need no quotes but those that the command has for its last part. */
static int
add_outside_path(struct localising *l, const struct named *n, struct error *e)
{
	const struct path path = mirrored(l, n->original);
	const bool is_plain = shell_is_plain(l->shipped);
	const bool is_in_reach =
	    *n->word == '/' || (l->sees_caller && is_plain && !runs_in_private_directory(l->plan));

	if (n->is_shared ? is_in_reach : *n->digest == '\0' && access(path.text, F_OK) < 0) {
		l->has_copies |= !n->is_shared;
		return 0;
	}
	l->needs_directory |= !is_plain;
	tsv_add(&l->renamings, "ss", n->word, path.text + (is_plain ? 0 : strlen(l->shipped) + 1));
	return add_to_mirror(l, n, e);
}

static int
add_named(struct localising *l, const char *word, struct tsv_line *line, struct error *e)
{
	struct named n = {word, tsv_take(line)};

	n.is_shared = is_shared(n.original, tsv_take_hex(line));
	n.mode = (mode_t)tsv_take_number(line, MODE_PUBLIC | ACCESSPERMS);
	n.digest = tsv_take(line);
	n.modified = take_time(line);
	if (line->bad || *n.original != '/' || strlen(n.original) < strlen(word))
		return fail(e, FAULT_DATA, "the list of shipped files is malformed");
	return (leads_outside(word) ? add_outside_path : add_inside_path)(l, &n, e);
}

static bool
has_content(const char *path, const char *digest)
{
	struct hex found;

	return digest_file(path, &found, IGNORED) == 0 && strcmp(found.text, digest) == 0;
}

/* What is put on PATH runs the copy by its whole path, so that it finds its neighbours there. */
static int
add_program(struct localising *l, const char *word, struct tsv_line *line, struct error *e)
{
	struct path starter = format_path("%s" PROGRAMS "/%s", l->directory, word);
	struct named n = {word, starter.text, .mode = 0700, .digest = tsv_take(line)};
	struct buffer script = {0};
	int result;

	/* A job that was submitted under 0.3.0 has no path here. */
	if (line->rest != NULL) {
		n.original = tsv_take(line);
		if (is_shared(n.original, tsv_take_hex(line)) || has_content(n.original, n.digest))
			return 0;
	}
	if (*n.original != '/' || add_to_mirror(l, &n, e) < 0 ||
	    make_parents(l->directory, starter.text, e) < 0)
		return fail_at(e, "%s: cannot ship it", SHOW(word));
	buffer_printf(&script, "#!/bin/sh\nexec ");
	shell_quote(&script, mirrored(l, n.original).text);
	buffer_printf(&script, " \"$@\"\n");
	if ((result = write_file(starter.text, buffer_bytes(&script), e)) == 0)
		chmod(starter.text, 0700);
	buffer_free(&script);
	return result;
}

/* Where the caller's directory is seen, a named directory gets a link, as at the master. */
static void
add_place(const struct localising *l, const char *name, struct tsv_line *line)
{
	const char *inside = path_inside(tsv_take(line)), *original = tsv_take(line);

	if (inside != NULL && !l->sees_caller)
		link_place(l->shipped, name, inside);
	if (*original == '/')
		link_place(l->shipped, name, mirrored(l, original).text + strlen(l->shipped) + 1);
}

/* A link beside a script's copy. If it leads nowhere, Python's look at it is noticed. */
static void
add_module(const struct localising *l, const char *word, struct tsv_line *line)
{
	struct path original = format_path("%s", tsv_take(line)), path;
	const bool is_here = is_shared(original.text, tsv_take_hex(line));
	char *parent, real[PATH_MAX];

	if (*original.text != '/' ||
	    (!leads_outside(word) && l->sees_caller && !l->needs_directory &&
	     (!ships_files(l->plan) || l->plan->commands.has_private_directory)))
		return;
	if (strcmp(basename(original.text), basename(word)) != 0)
		*strrchr(original.text, '/') = '\0';
	path = leads_outside(word) ? mirrored(l, original.text)
	                           : format_path("%s/%s", l->shipped, word);
	parent = parent_directory(path.text);
	if (realpath(parent, real) != NULL && starts_with(real, l->shipped))
		(void)!symlink(is_here ? original.text : ".mr-not-shipped", path.text);
	free(parent);
}

static int
add_file(const struct localising *l, const char *path, mode_t mode, struct tsv_line *line,
         struct error *e)
{
	struct named n = {.mode = mode, .digest = tsv_take(line)};

	n.modified = take_time(line);
	return fetch_copy(l, &n, path, e);
}

static int
add_entry(struct tsv_line *line, void *localising, struct error *e)
{
	enum { DIRECTORY, LINK, REGULAR, PROGRAM, OURS, NAMED, PLACE, MODULE };
	static const char *const kinds[] = {"directory", "link",  "file",  "program",
	                                    "ours",      "named", "place", "module"};
	struct localising *l = localising;
	const size_t kind = tsv_take_choice(line, kinds, LENGTH(kinds));
	const char *name = tsv_take(line);
	char *path =
	    kind == OURS ? sibling_path(basename(name)) : format_string("%s/%s", l->shipped, name);
	const mode_t mode =
	    kind == REGULAR ? (mode_t)tsv_take_number(line, MODE_PUBLIC | ACCESSPERMS) : 0700;
	int result = 0;

	if (kind == NAMED || kind == PROGRAM)
		result = (kind == NAMED ? add_named : add_program)(l, name, line, e);
	else if (kind == PLACE || kind == MODULE)
		(kind == PLACE ? add_place : add_module)(l, name, line);
	else if (kind == OURS)
		tsv_add(&l->renamings, "ss", name, shell_is_plain(path) ? path : name);
	else if (make_parents(l->directory, path, e) < 0)
		result = -1;
	else if (kind == REGULAR)
		result = add_file(l, path, mode, line, e);
	else if ((kind == LINK ? symlink(tsv_take(line), path) : mkdir(path, mode)) < 0)
		result = fail_errno(e, "%s", SHOW(path));
	free(path);
	return result;
}

int
localise(struct cache *c, const struct plan *plan, const char *manifest, const char *directory,
         struct error *e)
{
	const struct path shipped = format_path("%s" SHIPPED_NAME, directory);
	struct path list = format_path("%s" NAMED_NAME "/manifest", directory);
	struct localising l = {c, plan, directory, shipped.text, caller_is_here(plan)};
	int result = -1;

	if (make_parents(directory, list.text, e) == 0 &&
	    cache_get(c, manifest, list.text, 0600, e) == 0 &&
	    read_lines(list.text, add_entry, &l, e) == 0 &&
	    (!l.has_copies || write_in(directory, HAS_COPIES, bytes_of(""), e) == 0) &&
	    (!l.needs_directory || write_in(directory, NEEDS_DIRECTORY, bytes_of(""), e) == 0))
		result = write_in(directory, RENAMINGS, buffer_bytes(&l.renamings), e);
	buffer_free(&l.renamings);
	return result;
}

static bool
is_edge(char c)
{
	return strchr(" \t\n|&;()<>`'\"=", c) != NULL;
}

static int
rename_word(struct tsv_line *line, void *command, struct error *e)
{
	const char *word = tsv_take(line), *here = tsv_take(line);
	struct buffer *text = command, renamed = {0};
	const char *start = buffer_string(text), *rest = start;

	(void)e;
	for (const char *at; *word != '\0' && (at = strstr(rest, word)) != NULL;
	     rest = at + strlen(word)) {
		buffer_add(&renamed, bytes_between(rest, at));
		buffer_add(&renamed,
		           bytes_of((at == start || is_edge(at[-1])) && is_edge(at[strlen(word)])
		                        ? here
		                        : word));
	}
	buffer_add(&renamed, bytes_of(rest));
	buffer_free(text);
	*text = renamed;
	return 0;
}

/* The scripts that the master found through PATH, and that this machine lacks, come first. */
static int
extend_path(struct plan *here, const char *directory, struct error *e)
{
	const struct path programs = format_path("%s" PROGRAMS, directory);
	const char *path = getenv("PATH");
	char *setting =
	    format_string("PATH=%s:%s", programs.text, path != NULL ? path : "/usr/bin:/bin");
	int result = access(programs.text, F_OK) == 0
	                 ? plan_set(here, setting_named(plan_settings, "env"), setting, e)
	                 : 0;

	free(setting);
	return result;
}

/* With --private-directory, commands do without the caller's files wherever they run. */
static void
choose_directory(struct plan *here, const char *directory)
{
	struct plan_commands *c = &here->commands;
	const bool sees_caller = caller_is_here(here);

	c->checks_files = !c->has_private_directory && here->caller.directory != NULL &&
	                  (!sees_caller || access(PATH("%s" HAS_COPIES, directory), F_OK) == 0);
	c->has_private_directory |=
	    !sees_caller || access(PATH("%s" NEEDS_DIRECTORY, directory), F_OK) == 0;
}

struct rebuilding {
	const char *renamings;
	struct plan *plan;
	struct watch *watch;
	struct error *error;
	int result;
};

static void
localise_setting(const struct setting *s, const char *value, void *rebuilding)
{
	struct rebuilding *r = rebuilding;
	struct buffer text = {0};

	buffer_set(&text, bytes_of(value));
	if (r->result >= 0 && (s->type == SETTING_COMMAND || s->letter == 'm') &&
	    access(r->renamings, F_OK) == 0)
		r->result = read_lines(r->renamings, rename_word, &text, r->error);
	if (r->result >= 0 && s->letter != 'T')
		r->result = job_set(r->plan, r->watch, s->name, buffer_string(&text), r->error);
	buffer_free(&text);
}

int
localise_job(const struct plan *plan, const struct watch *watch, const struct strings *directories,
             struct plan *here, struct watch *watch_here, struct error *e)
{
	const struct path renamings = format_path("%s" RENAMINGS, directories->items[0]);
	struct rebuilding r = {renamings.text, here, watch_here, e,
	                       extend_path(here, directories->items[0], e)};

	plan_visit(plan, localise_setting, &r);
	watch_visit(watch, localise_setting, &r);
	choose_directory(here, directories->items[0]);
	strings_add_all(&here->resources.asked_scratch, directories);
	return r.result < 0 ? -1 : plan_compile(here, MASTER, e);
}
