/* shell_syntax.h - find the commands of a bash script, and how they are nested. */
#pragma once

#include "base/buffer.h"

/* Each kind with what its children are. */
enum syntax_kind {
	SYNTAX_LIST,        /* and-or lists */
	SYNTAX_AND_OR,      /* pipelines */
	SYNTAX_PIPELINE,    /* commands, which are of the next six kinds */
	SYNTAX_SIMPLE,      /* words and redirections */
	SYNTAX_COMPOUND,    /* lists, words and redirections */
	SYNTAX_LOOP,        /* the same */
	SYNTAX_TEST,        /* [[ ]] or (( )): what a word has, and redirections */
	SYNTAX_SUBSHELL,    /* ( ) or $( ): a list and redirections */
	SYNTAX_FUNCTION,    /* a word and a command */
	SYNTAX_REDIRECTION, /* a word */
	SYNTAX_WORD,        /* subshells, and the next two kinds */
	SYNTAX_BACKQUOTES,  /* none: its text is a script */
	SYNTAX_SUBSTITUTION /* the list of <(...) or >(...) */
};

/* A part of the script's text. Here-documents and comments lie between nodes. */
struct syntax {
	enum syntax_kind kind;
	const char *start, *end;
	struct syntax *first, *next;
	bool is_tested; /* it is a condition, or follows ! */
	/* After & or coproc, $! must not change; and bash 5.2 garbles $(a <<END; b). */
	bool stays_as_is;
	const char *joint; /* NULL, or the && or || after a pipeline */
};

/* A list, or NULL if text is malformed or nested too deeply. text must end in a newline. */
struct syntax *syntax_parse(const char *text);
void syntax_free(struct syntax *node);
/* An allocated copy of a word without its quotes and backslashes. Nothing is expanded. */
char *syntax_unquoted(const struct syntax *word);
/* Does a word start with NAME=, NAME+= or NAME[ ? */
bool syntax_is_assignment(const char *word);
