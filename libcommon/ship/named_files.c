#include "ship/named_files.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/tsv_line.h"
#include "os/child.h"
#include "os/tree.h"

#define BREAKS " \t\n|&;()<>`"
enum { MAX_DEPTH = 2 };

static void
add_file(const char *path, uint64_t *hash)
{
	struct stat st;

	if (path != NULL && stat(path, &st) == 0 && S_ISREG(st.st_mode))
		*hash = change_stamp(&st, *hash);
}

static void
add_word(const char *word, void *hash)
{
	char *program = search_path(word);

	add_file(word, hash);
	add_file(program, hash);
	free(program);
}

/* *text is just past a dollar sign. */
static void
add_variable(const char **text, struct buffer *word)
{
	const char *start = *text + (**text == '{'), *end = start, *value;
	char *name;

	while (isalnum((uint8_t)*end) || *end == '_')
		end++;
	name = format_string("%.*s", (int)(end - start), start);
	/* A task has its own of these, whatever we have. */
	if (strncmp(name, "MR_", 3) != 0 && strcmp(name, "TMPDIR") != 0 &&
	    (value = getenv(name)) != NULL)
		buffer_add(word, bytes_of(value));
	free(name);
	*text = end + (*end == '}');
}

/* Near enough to what bash makes of a word to find the file that it names. */
static void
take_word(const char **text, struct buffer *word)
{
	char quote = '\0';

	if (strncmp(*text, "~/", 2) == 0) {
		add_variable(&(const char *){"HOME"}, word);
		++*text;
	}
	while (**text != '\0' && (quote != '\0' || strchr(BREAKS, **text) == NULL)) {
		char c = *(*text)++;

		if (c == quote || (quote == '\0' && (c == '\'' || c == '"')))
			quote = (char)(c == quote ? '\0' : c);
		else if (c == '$' && quote != '\'')
			add_variable(text, word);
		else
			buffer_add_byte(
			    word,
			    (char)(c == '\\' && quote == '\0' && **text != '\0' ? *(*text)++ : c));
	}
}

static void
visit_words(const char *text, unsigned depth, word_visitor *visit, void *context)
{
	static const char *const non_readers[] = {"[", "[[", "test", "tee", "touch", "rm", "mkdir"};
	struct buffer word = {0};
	bool reads = true;

	while (*text != '\0') {
		struct bytes gap = {text, strspn(text, BREAKS)};
		const char *name, *value;

		reads |= strcspn(text, "|&;(\n`") < gap.size;
		text += gap.size;
		word.size = 0;
		take_word(&text, &word);
		name = buffer_string(&word);
		reads &= find_choice(name, non_readers, LENGTH(non_readers)) == LENGTH(non_readers);
		if (!reads || memchr(gap.data, '>', gap.size) != NULL)
			continue;
		visit(name, context);
		if (strpbrk(name, BREAKS) != NULL && depth < MAX_DEPTH)
			visit_words(name, depth + 1, visit, context);
		if ((value = strchr(name, '=')) != NULL)
			visit(value + 1, context);
	}
	buffer_free(&word);
}

void
visit_named_files(const char *command, word_visitor *visit, void *context)
{
	if (command != NULL)
		visit_words(command, 0, visit, context);
}

uint64_t
named_files_fingerprint(const char *command, uint64_t seed)
{
	visit_named_files(command, add_word, &seed);
	return seed;
}
