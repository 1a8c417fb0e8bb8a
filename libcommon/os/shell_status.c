/*
 * Bash has no option for what we need. pipefail changes conditions too, takes SIGPIPE for a
 * failure, and lets one hide a real failure before it. So we add code to the script, after each
 * pipeline whose status may become the script's:
 *
 *	(cd d && a | b)    becomes    (cd d && { a | b; CHECK; })
 *
 * CHECK goes through PIPESTATUS, and has the status of the first member that failed. What is
 * tested, by if, while, ! or ||, is left as it is, and so is the status of earlier pipelines.
 *
 * A function may be called both last and as a test. So each call in a last place counts itself in
 * _mr_calls, and a function's checks act only if that is all the calls on the stack.
 *
 * The added code calls no function of ours, since the script may export its own to other shells.
 * It adds no line, so bash's messages have the right numbers.
 */
#include "os/shell_status.h"

#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/shell.h"
#include "os/shell_syntax.h"

/* A word that expands to nothing, and that leaves $? alone. */
#define COUNT_CALL " ${0:0:0*(_mr_calls=${_mr_calls-0}+1)}"
#define CALLS_ARE_LAST "${_mr_calls-0} == ${#FUNCNAME[@]}"
/* What stands for "nothing found" where that must stay false. No grep exits with it. */
enum { NOTHING_FOUND = 250 };

struct writer {
	struct buffer out;
	const char *at; /* how far the script has been copied */
	struct status_rules rules;
	bool sets_options;      /* such as -e, -x or pipefail, perhaps */
	struct strings defined; /* functions */
	struct strings called;  /* those that are called in a last place */
};

/* Where a node stands. */
struct place {
	bool is_last;       /* its status may become the script's */
	bool is_before_and; /* the same, but only if it is false */
	bool exit_is_last, return_is_last;
	bool in_function;
};

static void write_node(struct writer *w, const struct syntax *node, struct place place);

static void
copy_to(struct writer *w, const char *end)
{
	buffer_add(&w->out, bytes_between(w->at, end));
	w->at = end;
}

static void
insert(struct writer *w, const char *where, const char *text)
{
	copy_to(w, where);
	buffer_add(&w->out, bytes_of(text));
}

static bool
has(const struct strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (strcmp(names->items[i], name) == 0)
			return true;
	return false;
}

/* What the checks need to know of a command. All is false unless it is a simple one. */
struct member {
	struct strings words; /* from its name on */
	bool is_call, is_grep;
	bool may_not_start; /* for a redirection or an expansion, which also gives status 1 */
	bool is_quiet;      /* it is run only for its status */
};

static bool
is_quiet_option(const char *word)
{
	return strcmp(word, "--quiet") == 0 || strcmp(word, "--silent") == 0 ||
	       (word[0] == '-' && word[1 + strspn(word + 1, "EFGPaiosvwxz")] == 'q');
}

static struct member
examine(const struct writer *w, const struct syntax *command)
{
	struct member m = {0};

	for (const struct syntax *part = command->kind == SYNTAX_SIMPLE ? command->first : NULL;
	     part != NULL; part = part->next) {
		const bool redirects = part->kind == SYNTAX_REDIRECTION;
		char *text = syntax_unquoted(redirects ? part->first : part);

		m.may_not_start |= redirects || strchr(text, '$') != NULL;
		m.is_quiet |=
		    redirects ? strchr(">&", *part->start) != NULL && strcmp(text, "/dev/null") == 0
		              : is_quiet_option(text);
		if (!redirects && (m.words.count > 0 || !syntax_is_assignment(part->start)))
			strings_add(&m.words, text);
		free(text);
	}
	m.is_call = m.words.count > 0 && (has(&w->defined, m.words.items[0]) ||
	                                  shell_exported_function(m.words.items[0]) != NULL);
	m.is_grep = !m.is_call && shell_is_grep(&m.words);
	return m;
}

static bool
is_named(const struct member *m, const char *name)
{
	return m->words.count > 0 && strcmp(m->words.items[0], name) == 0;
}

/*
 * Close a group that has set _mr_status, so that it has that status. Only a rare one costs a fork.
 * may_exit says whether set -e acts on it. Our lines of set -x go to /dev/null.
 */
static void
end_check(struct writer *w, bool may_exit)
{
	buffer_printf(&w->out,
	              "; if ((_mr_status > 1)); then (exit \"$_mr_status\"); "
	              "else ((!_mr_status)); fi%s; }%s",
	              may_exit ? "" : " && :", w->sets_options ? " 2>/dev/null" : "");
}

static void
write_children(struct writer *w, const struct syntax *node, struct place place)
{
	for (const struct syntax *child = node->first; child != NULL; child = child->next)
		write_node(w, child, place);
}

static void
write_parts(struct writer *w, const struct syntax *command, enum syntax_kind kind,
            struct place place)
{
	for (const struct syntax *part = command->first; part != NULL; part = part->next)
		if (part->kind == kind) {
			buffer_add_byte(&w->out, ' ');
			w->at = part->start;
			write_node(w, part, place);
		}
	w->at = command->end;
}

/*
 * Change a grep's own status, where PIPESTATUS would come too late or could not tell. Its
 * redirections go outside, so that their failure is not taken for grep's. An earlier grep is
 * changed only if it would end the script.
 */
static void
write_grep(struct writer *w, const struct syntax *command, bool is_exec, struct place place)
{
	const bool is_earlier = !place.is_last && !place.is_before_and;

	buffer_printf(&w->out, "{ {%s", is_exec ? " (" : "");
	write_parts(w, command, SYNTAX_WORD, place);
	buffer_printf(&w->out,
	              "%s || { _mr_status=$?; [[ $_mr_status = 1%s%s%s ]] && _mr_status=%d",
	              is_exec ? " )" : "", place.in_function ? " && " CALLS_ARE_LAST : "",
	              is_earlier ? " && -o errexit" : "",
	              is_earlier && command->next != NULL ? " && -o pipefail" : "",
	              place.is_before_and ? NOTHING_FOUND : 0);
	end_check(w, true);
	buffer_printf(&w->out, "%s; }", is_exec ? "; exit" : "");
	write_parts(w, command, SYNTAX_REDIRECTION, place);
	/* Before 5.2, set -e passes over a group whose redirection fails. */
	buffer_printf(&w->out, " || { _mr_status=$?");
	end_check(w, true);
	buffer_printf(&w->out, "; }");
}

/* Add to a chain of ?: the case that a member has failed. It may also exit with excused, if not 0.
 */
static void
add_case(struct buffer *chain, const struct writer *w, size_t index, bool is_final, int excused)
{
	buffer_printf(chain, "(_mr_status = PIPESTATUS[%zu])", index);
	for (int status = 1; status < STATUS_COUNT; status++)
		if (w->rules.is_ok[status] || status == excused ||
		    (status == 128 + SIGPIPE && !is_final))
			buffer_printf(chain, " && _mr_status != %d", status);
	buffer_printf(chain, " ? _mr_status : ");
}

/* Returns the status by which it will say that it has found nothing, or 0. */
static int
write_member(struct writer *w, const struct syntax *command, bool is_alone, struct place place)
{
	struct member m = examine(w, command);
	const bool counts = place.is_last || place.is_before_and,
	           is_exec = is_alone && is_named(&m, "exec");
	int excused = m.is_grep;

	if (m.is_grep && (counts ? m.may_not_start || w->sets_options || is_exec
	                         : w->sets_options && !m.is_quiet && !is_exec)) {
		write_grep(w, command, is_exec, place);
		excused = place.is_before_and ? NOTHING_FOUND : 0;
	} else if (place.is_before_and) {
		copy_to(w, command->end);
	} else {
		write_node(w, command, place);
	}
	if (m.is_call && place.is_last) {
		if (!has(&w->called, m.words.items[0]))
			strings_add(&w->called, m.words.items[0]);
		buffer_printf(&w->out, COUNT_CALL);
	}
	strings_free(&m.words);
	return excused;
}

/*
 * Write a pipeline, and put in chain the expression for its status. If a member is killed, bash
 * prints the text of all. So when we have changed one, each gets a group, which is not killed.
 */
static void
write_members(struct writer *w, const struct syntax *pipeline, struct place place,
              struct buffer *chain)
{
	const bool is_alone = pipeline->first->next == NULL;
	size_t *ends = NULL, count = 0, index = 0;
	bool changed = false;

	if (!is_alone)
		place.exit_is_last = place.return_is_last = place.is_last;
	for (const struct syntax *member = pipeline->first; member != NULL; member = member->next) {
		size_t start;

		insert(w, member->start, "  ");
		start = w->out.size;
		add_case(chain, w, index++, member->next == NULL,
		         write_member(w, member, is_alone, place));
		changed |= w->out.size - start != (size_t)(member->end - member->start);
		APPEND(ends, count, start);
		APPEND(ends, count, w->out.size);
		buffer_printf(&w->out, "   ");
	}
	for (size_t i = 0; changed && !is_alone && i < count; i += 2) {
		w->out.data[ends[i] - 2] = '{';
		w->out.data[ends[i + 1]] = ';';
		w->out.data[ends[i + 1] + 2] = '}';
	}
	buffer_printf(chain, "0");
	free(ends);
}

static void
write_check(struct writer *w, const char *status, bool in_function)
{
	buffer_printf(&w->out,
	              in_function ? "{ _mr_status=$((" CALLS_ARE_LAST " ? (%s) : $?))"
	                          : "{ _mr_status=$((%s))",
	              status);
	end_check(w, false);
}

static void
write_pipeline(struct writer *w, const struct syntax *pipeline, struct place place)
{
	struct member first = examine(w, pipeline->first);
	const bool is_alone = pipeline->first->next == NULL,
	           is_checked = place.is_last && (!is_alone || first.is_grep || first.is_call);
	struct buffer chain = {0};

	insert(w, pipeline->start, is_checked ? " { " : "");
	write_members(w, pipeline, place, &chain);
	if (is_checked) {
		buffer_printf(&w->out, "; ");
		if (is_alone && first.is_call)
			write_check(w, "_mr_calls -= 1, $?", false);
		else
			write_check(w, buffer_string(&chain), place.in_function);
		buffer_printf(&w->out, "; } ");
	}
	buffer_free(&chain);
	strings_free(&first.words);
}

static bool
has_grep(const struct writer *w, const struct syntax *pipeline)
{
	bool found = false;

	for (const struct syntax *member = pipeline->first; member != NULL; member = member->next) {
		struct member m = examine(w, member);

		found |= m.is_grep;
		strings_free(&m.words);
	}
	return found && !pipeline->is_aside;
}

/*
 * The pipelines after the last ||. A grep among them that finds nothing ends the list, and is its
 * last pipeline. So "grep && b" becomes "if grep; then b; else CHECK; fi". start is where the
 * condition begins.
 */
static void
write_ands(struct writer *w, const struct syntax *pipeline, const char *start, struct place place)
{
	struct buffer chain = {0};

	while (pipeline->next != NULL && !(place.is_last && has_grep(w, pipeline))) {
		pipeline = pipeline->next;
		start = pipeline->start;
	}
	if (pipeline->next == NULL) {
		write_node(w, pipeline, place);
		return;
	}
	insert(w, start, " if ");
	write_members(w, pipeline,
	              (struct place){.is_before_and = true, .in_function = place.in_function},
	              &chain);
	insert(w, pipeline->joint, "; then ");
	w->at += strlen("&&");
	write_ands(w, pipeline->next, pipeline->next->start, place);
	buffer_printf(&w->out, "; else ");
	write_check(w, buffer_string(&chain), place.in_function);
	buffer_printf(&w->out, "; fi ");
	buffer_free(&chain);
}

static void
write_and_or(struct writer *w, const struct syntax *and_or, struct place place)
{
	const struct syntax *after_or = and_or->first;

	for (const struct syntax *pipeline = after_or; pipeline->next != NULL;
	     pipeline = pipeline->next)
		if (*pipeline->joint == '|')
			after_or = pipeline->next;
	write_ands(w, after_or, and_or->start, place);
}

/* Does it start with an exit or a return that makes the status before it the script's? */
static bool
passes_status_on(const struct writer *w, const struct syntax *and_or, struct place place)
{
	struct member m = examine(w, and_or->first->first);
	const bool passes = ((place.exit_is_last && is_named(&m, "exit")) ||
	                     (place.return_is_last && is_named(&m, "return"))) &&
	                    (m.words.count == 1 || strcmp(m.words.items[1], "$?") == 0);

	strings_free(&m.words);
	return passes;
}

static void
write_list(struct writer *w, const struct syntax *list, struct place place)
{
	const bool is_last = place.is_last;

	for (const struct syntax *item = list->first; item != NULL; item = item->next) {
		place.is_last =
		    item->next != NULL ? passes_status_on(w, item->next, place) : is_last;
		write_node(w, item, place);
	}
}

/* Bash drops a substitution's status. The subshell keeps exec and set -e from dropping it again. */
static void
write_substitution(struct writer *w, const struct syntax *substitution, struct place place)
{
	copy_to(w, substitution->start + strlen("<("));
	buffer_printf(&w->out,
	              " { [[ %s ]] && trap '{ _mr_status=$?; ((!_mr_status)) || "
	              "echo \"$_mr_status\" >&%d; } 2>/dev/null' EXIT; } 2>/dev/null; ( ",
	              place.in_function ? CALLS_ARE_LAST : "1", w->rules.reports);
	place.exit_is_last = place.return_is_last = true;
	write_node(w, substitution->first, place);
	insert(w, substitution->end - 1, " ) ");
}

static void
write_function(struct writer *w, const struct syntax *function)
{
	char *name = syntax_unquoted(function->first);

	if (has(&w->called, name))
		write_node(w, function->first->next,
		           (struct place){.is_last = true,
		                          .exit_is_last = true,
		                          .return_is_last = true,
		                          .in_function = true});
	free(name);
}

static void
write_node(struct writer *w, const struct syntax *node, struct place place)
{
	if (node->kind == SYNTAX_SUBSHELL)
		place.exit_is_last = place.return_is_last = place.is_last;
	if (node->is_aside) {
		/* It stays as it is. */
	} else if (node->kind == SYNTAX_LIST) {
		write_list(w, node, place);
	} else if (node->kind == SYNTAX_AND_OR) {
		write_and_or(w, node, place);
	} else if (node->kind == SYNTAX_PIPELINE) {
		write_pipeline(w, node, place);
	} else if (node->kind == SYNTAX_FUNCTION) {
		write_function(w, node);
	} else if (node->kind != SYNTAX_SUBSTITUTION) {
		write_children(w, node, place);
	} else if (place.is_last && node->first->first != NULL) {
		write_substitution(w, node, place);
	}
	copy_to(w, MAX(w->at, node->end));
}

static void
find_functions(const struct syntax *node, struct strings *names)
{
	for (; node != NULL; node = node->next) {
		if (node->kind == SYNTAX_FUNCTION)
			strings_adopt(names, syntax_unquoted(node->first));
		find_functions(node->first, names);
	}
}

static bool
write_script(struct writer *w, const char *script)
{
	struct buffer text = {0};
	struct syntax *list;

	/* To be checked, a function from the environment is defined again. */
	for (size_t i = 0; i < w->called.count; i++)
		if (shell_exported_function(w->called.items[i]) != NULL)
			buffer_printf(&text, "%s %s\n", w->called.items[i],
			              shell_exported_function(w->called.items[i]));
	buffer_printf(&text, "%s\n", script);
	w->at = buffer_string(&text);
	w->out.size = 0;
	w->sets_options = strstr(w->at, "set ") != NULL || strstr(w->at, "shopt ") != NULL ||
	                  getenv("SHELLOPTS") != NULL || getenv("BASH_ENV") != NULL;
	if ((list = syntax_parse(w->at)) != NULL) {
		find_functions(list, &w->defined);
		write_node(w, list, (struct place){.is_last = true, .exit_is_last = true});
		copy_to(w, text.data + text.size);
	}
	syntax_free(list);
	strings_free(&w->defined);
	buffer_free(&text);
	return w->out.size > 0;
}

bool
add_status_checks(struct buffer *to, const char *script, struct status_rules rules)
{
	struct writer w = {.rules = rules};
	bool parsed;

	/* A function is written before we see its calls, so go on until no more are found. */
	for (size_t known = 0; (parsed = write_script(&w, script)) && w.called.count > known;)
		known = w.called.count;
	buffer_add(to, buffer_bytes(&w.out));
	buffer_free(&w.out);
	strings_free(&w.called);
	return parsed;
}
