#include "ship/modules.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "os/child.h"
#include "os/tree.h"
#include "ship/caller.h"
#include "ship/manifest.h"
#include "ship/named_files.h"
#include "ship/shipping.h"

/* So much of each script is read. */
#define SCRIPT_MOST (256 * KIB)

struct search {
	const char *shipped;
	struct strings scripts; /* their paths */
};

static bool
is_in_word(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '.' || (uint8_t)c >= 0x80;
}

static void
add_script(struct search *s, const char *path)
{
	struct stat st;

	if (path != NULL && !is_system_file(path) && stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	    ((st.st_mode & S_IXUSR) ||
	     fnmatch("@(*([!.])|*.@(*awk|sed|*sh|py|pl|pm|r|rb|js|jq|lua|php|tcl|jl|sql))",
	             basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0) &&
	    !strings_has(&s->scripts, path))
		strings_add(&s->scripts, path);
}

static void
link_module(struct search *s, const char *name, const char *source)
{
	char *original;

	if (access(source, F_OK) < 0 || access(PATH("%s/%s", s->shipped, name), F_OK) == 0 ||
	    (original = absolute_path(name, IGNORED)) == NULL)
		return;
	if (link_to_original(original, PATH("%s/%s", s->shipped, name), IGNORED) == 0)
		add_script(s, source);
	free(original);
}

static void
search_text(struct search *s, struct bytes text)
{
	const char *const end = bytes_end(text);
	bool imports = false;

	for (const char *at = text.data; at < end; at++) {
		const char *start = at;
		char word[NAME_MAX + 1];

		while (at < end && is_in_word(*at))
			at++;
		if (at > start && at - start <= NAME_MAX) {
			*(char *)mempcpy(word, start, (size_t)(at - start)) = '\0';
			if (imports) {
				const struct path top =
				    format_path("%.*s", (int)strcspn(word, "."), word);

				link_module(s, PATH("%s.py", top.text), PATH("%s.py", top.text));
				link_module(s, top.text, PATH("%s/__init__.py", top.text));
			}
			imports |= strcmp(word, "import") == 0 || strcmp(word, "from") == 0;
		}
		if (at == end)
			break;
		imports &= strchr(" \t,", *at) != NULL;
	}
}

static void
search_script(struct search *s, const char *path)
{
	int fd = open_file(path, O_RDONLY, IGNORED);
	struct buffer text = {0};
	const ssize_t got = fd < 0 ? -1
	                           : read_fully(fd, path, buffer_reserve(&text, SCRIPT_MOST),
	                                        SCRIPT_MOST, 0, IGNORED);

	if (got > 0)
		search_text(s, (struct bytes){text.data, (size_t)got});
	close_fd(&fd);
	buffer_free(&text);
}

void
link_imported_modules(const struct strings *commands, const char *shipped)
{
	struct search s = {shipped};
	struct strings words = {0};

	count_names(shipped, &words);
	for (size_t i = 0; i < commands->count; i++) {
		add_named_files(commands->items[i], &words);
		search_text(&s, bytes_of(commands->items[i]));
	}
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];
		char *program = search_path(word);

		add_script(&s, *word == '/' ? word : PATH("%s/%s", shipped, word));
		add_script(&s, program);
		free(program);
	}
	/* The list grows with each module that is linked. */
	for (size_t i = 0; i < s.scripts.count; i++)
		search_script(&s, s.scripts.items[i]);
	strings_free(&words);
	strings_free(&s.scripts);
}
