#include "trace/dependencies.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/tsv_line.h"
#include "os/machine.h"
#include "trace/variables.h"

enum line_kind { HOST, VARIABLES, PATH, TIME, LISTING, UNKNOWN, END };
static const char *const kind_names[] = {"host",    "variables", "path", "time",
                                         "listing", "unknown",   "end"};

void
dependencies_begin(struct buffer *to)
{
	tsv_add(to, "ss", kind_names[HOST], machine_name().text);
	tsv_add(to, "s+", kind_names[VARIABLES]);
	variables_write(to);
}

void
dependencies_write_path(const char *path, uint64_t stamp, uint64_t digest, struct buffer *to)
{
	tsv_add(to, "ssxx", kind_names[PATH], path, stamp, digest);
}

void
dependencies_write_time(const char *path, uint64_t modified, struct buffer *to)
{
	tsv_add(to, "ssx", kind_names[TIME], path, modified);
}

/* A sum, since names come in no set order. */
static uint64_t
sum_names(const struct listing *l, bool without_outputs)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < l->count; i++)
		sum += without_outputs && l->names[i].is_output ? 0 : l->names[i].hash;
	return sum;
}

void
dependencies_write_listing(const char *path, const struct listing *l, bool without_outputs,
                           struct bytes left_out, struct buffer *to)
{
	tsv_add(to, "ssxu+", kind_names[LISTING], path, sum_names(l, without_outputs),
	        (uint64_t)without_outputs);
	if (left_out.size > 0)
		buffer_add_byte(to, '\t');
	buffer_add(to, left_out);
	buffer_add_byte(to, '\n');
}

void
dependencies_add_name(const char *name, struct buffer *to)
{
	tsv_add(to, "s+", name);
}

void
dependencies_end(struct buffer *to)
{
	tsv_add(to, "s", kind_names[END]);
}

void
dependencies_write_unknown(const char *reason, struct buffer *to)
{
	tsv_add(to, "ss", kind_names[UNKNOWN], reason);
}

/* Another machine has other inodes and times for its copy of a file. */
static int
check_path(struct tsv_line *line, bool is_same_host, struct error *e)
{
	const char *path = tsv_take(line);
	const uint64_t stamp = tsv_take_hex(line), digest = tsv_take_hex(line);
	struct stat st;
	const bool has_stamp = path_stamp(path, &st) == stamp;

	if (digest != 0 && (has_stamp || !is_same_host) ? path_digest(path) == digest : has_stamp)
		return 0;
	return fail(e, FAULT_DATA, "%s has %s", SHOW(path),
	            lstat(path, &st) < 0 ? "gone" : "changed");
}

static int
check_time(struct tsv_line *line, struct error *e)
{
	const char *path = tsv_take(line);
	struct stat st;

	return stat(path, &st) == 0 && modified_at(&st) == tsv_take_hex(line)
	           ? 0
	           : fail(e, FAULT_DATA, "%s has changed", SHOW(path));
}

static int
check_listing(struct tsv_line *line, const struct strings *unlisted, struct error *e)
{
	const char *path = tsv_take(line);
	const uint64_t sum = tsv_take_hex(line);
	const bool without_outputs = tsv_take_number(line, 1);
	struct strings left_out = {0};
	struct listing l;
	bool is_same;

	strings_add_all(&left_out, unlisted);
	while (line->rest != NULL)
		strings_adopt(&left_out, format_string("%s/%s", path + (strcmp(path, "/") == 0),
		                                       tsv_take(line)));
	l = listing_read(path, &left_out, without_outputs);
	is_same = sum_names(&l, without_outputs) == sum;
	free(l.names);
	strings_free(&left_out);
	return is_same ? 0
	               : fail(e, FAULT_DATA, "the names in %s, which a command lists, have changed",
	                      SHOW(path));
}

int
dependencies_check(struct bytes text, const struct strings *unlisted, struct error *e)
{
	enum line_kind kind = HOST;
	struct buffer copy = {0};
	struct tsv_line line = {0};
	bool is_same_host = false;
	int result = 0;

	buffer_set(&copy, text);
	for (char *at = buffer_string(&copy);
	     result == 0 && !line.bad && tsv_next_line(&at, copy.data + copy.size, &line);) {
		kind = (enum line_kind)tsv_take_choice(&line, kind_names, LENGTH(kind_names));
		if (kind == HOST)
			is_same_host = strcmp(tsv_take(&line), machine_name().text) == 0;
		else if (kind == VARIABLES)
			result = variables_check(&line, e);
		else if (kind == PATH)
			result = check_path(&line, is_same_host, e);
		else if (kind == TIME)
			result = check_time(&line, e);
		else if (kind == LISTING)
			result = check_listing(&line, unlisted, e);
		else if (kind == UNKNOWN)
			result = fail(e, FAULT_DATA, "what the commands use is not known: %s",
			              SHOW(tsv_take(&line)));
	}
	buffer_free(&copy);
	if (line.bad || (result == 0 && kind != END))
		return fail(e, FAULT_DATA, "the list of what the commands use is damaged");
	return result;
}
