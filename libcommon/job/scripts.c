#include "job/scripts.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/tree.h"
#include "base/words.h"

#define BREAKS " \t\n|&;()<>`"
enum { MAX_DEPTH = 2 };

static bool
add_file(const char *path, uint64_t *hash)
{
	struct stat st;

	if (stat(path, &st) < 0 || !S_ISREG(st.st_mode))
		return false;
	*hash = hash_number((uint64_t)st.st_ctim.tv_sec << 30 ^ (uint64_t)st.st_ctim.tv_nsec,
	                    file_stamp(&st, *hash));
	return true;
}

static void
add_program(const char *name, uint64_t *hash)
{
	const char *search = getenv("PATH");
	bool found = strchr(name, '/') != NULL;

	for (size_t size; !found && search != NULL && *search != '\0';
	     search += size + (search[size] == ':')) {
		char *path =
		    format_string("%.*s/%s", (int)(size = strcspn(search, ":")), search, name);

		found = add_file(path, hash);
		free(path);
	}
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
	if ((value = getenv(name)) != NULL)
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
add_command(const char *text, unsigned depth, uint64_t *hash)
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
		add_file(name, hash);
		if (strpbrk(name, BREAKS) == NULL)
			add_program(name, hash);
		else if (depth < MAX_DEPTH)
			add_command(name, depth + 1, hash);
		if (name[0] == '-' && (value = strchr(name, '=')) != NULL)
			add_file(value + 1, hash);
	}
	buffer_free(&word);
}

uint64_t
scripts_fingerprint(const char *command, uint64_t seed)
{
	if (command != NULL)
		add_command(command, 0, &seed);
	return seed;
}
