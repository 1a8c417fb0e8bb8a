#include "steps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "input/piece.h"
#include "key/partition.h"
#include "os/tree.h"
#include "task/pipeline.h"

enum {
	SINGLE_RECORDS = 16,
	SCATTERED_CUTS = 8,
	COMBINER_TASKS = 8,
	PER_KEY_MOST = 250, /* each costs a process in each trial */
	REPORT_LINES = 30,
};

/* The options that a step gets. All that name an output, a cluster or earlier work stay behind. */
static const char *const for_all[] = {
    "separator",       "zero-terminated", "ok-status", "env",          "file",     "archive",
    "memory",          "timeout",         "attempts",  "task-memory",  "task-cpu", "map-attempts",
    "reduce-attempts", "reporter-prefix", "map-slots", "reduce-slots", "skip-bad", "skip-bad-in"};
static const char *const for_mapper[] = {"map", "per-file", "format"};
static const char *const for_reducer[] = {"aggregate", "per-key"};

struct handing_on {
	const char *const *names;
	size_t count;
	struct strings *argv;
};

static void
add_if_named(const struct setting *s, const char *value, void *handing_on)
{
	const struct handing_on *h = handing_on;

	if (find_choice(s->name, h->names, h->count) < h->count)
		setting_add_arguments(s, value, h->argv);
}

static void
hand_on(const struct plan *plan, const char *const names[], size_t count, struct strings *argv)
{
	plan_visit(plan, add_if_named, &(struct handing_on){names, count, argv});
}

/* Join a job's parts. With a separator, each line gets back the field that gave its partition. */
static int
join_parts(const char *output, const struct dialect *numbered, const char *to, struct error *e)
{
	int fd = open_file(to, O_WRONLY | O_CREAT | O_TRUNC, e), got = fd;
	struct buffer text = {0};

	for (uint32_t part = 0; got >= 0; part++) {
		struct line_file lines;
		struct bytes line;

		text.size = 0;
		buffer_printf(&text, "%s/part-%05" PRIu32, output, part);
		if (access(buffer_string(&text), F_OK) < 0)
			break;
		if (numbered == NULL) {
			got = send_file(buffer_string(&text), fd, to, e);
			continue;
		}
		got = line_file_open(&lines, buffer_string(&text), *numbered, e);
		while (got >= 0 && (got = line_file_next(&lines, &line, e)) > 0)
			if (dprintf(fd, "%" PRIu32 "%c", part, numbered->separator) < 0)
				got = fail_errno(e, "%s", SHOW(to));
			else
				got = write_fully(fd, to, (struct bytes){line.data, line.size + 1},
				                  e);
		line_file_close(&lines);
	}
	buffer_free(&text);
	return fd >= 0 ? close_written(fd, to, MIN(got, 0), e) : -1;
}

static bool
has_side_files(const char *output)
{
	DIR *listing = opendir(output);
	const struct dirent *entry;
	bool found = false;

	while (listing != NULL && (entry = next_entry(listing)) != NULL)
		found |= !starts_with(entry->d_name, "part-") && !strchr("_.", entry->d_name[0]);
	if (listing != NULL)
		closedir(listing);
	return found;
}

static int
run_master(const struct strings *argv, struct bytes pieces, const char *log, struct error *e)
{
	int in = open_memory(pieces, e);
	int err = in >= 0 ? open_file(log, O_WRONLY | O_CREAT | O_TRUNC, e) : -1;
	const pid_t pid = err >= 0 ? child_start_tied(argv->items, (struct streams){in, err, err},
	                                              NULL, SIGTERM, e)
	                           : -1;
	const int status = pid > 0 ? child_wait(pid) : -1;
	struct buffer report = {0};

	close_fd(&in);
	close_fd(&err);
	if (pid < 0 || status == 0)
		return status;
	read_tail(log, REPORT_LINES, &report);
	if (report.size == 0)
		buffer_printf(&report, "mr-master %s", describe_ending(status).text);
	fail(e, FAULT_COMMAND, "%s", buffer_string(&report));
	buffer_free(&report);
	return -1;
}

/* Run a job with those options and the usual ones, and free them and the pieces. */
static int
run_step(struct steps *s, struct strings *options, struct buffer *pieces,
         const struct dialect *numbered, const char *to, struct error *e)
{
	char *output = format_string("%s/output", s->directory);
	char *log = format_string("%s/log", s->directory);
	struct strings argv = {0};
	int result;

	add_program(&argv, "mr-master");
	strings_add_all(&argv, options);
	hand_on(s->plan, for_all, LENGTH(for_all), &argv);
	if (s->plan->resources.slots > 0)
		add_number(&argv, "-j", s->plan->resources.slots);
	strings_add(&argv, "--raw");
	strings_add(&argv, "-q");
	add_option(&argv, "--pieces", "-");
	add_option(&argv, "-T", s->directory);
	add_option(&argv, "-o", output);
	result = run_master(&argv, buffer_bytes(pieces), log, e) < 0
	             ? -1
	             : join_parts(output, numbered, to, e);
	s->wrote_side_files |= has_side_files(output);
	tree_remove(output);
	strings_free(&argv);
	strings_free(options);
	buffer_free(pieces);
	free(output);
	free(log);
	return result;
}

/* Is there a cut before that one of a mapper's records, which is not the first? */
static bool
is_cut(enum cuts cuts, uint64_t record, uint64_t records)
{
	switch (cuts) {
	case CUTS_AFTER_FIRST:
		return record == 1;
	case CUTS_EACH_OF_FIRST:
		return record <= SINGLE_RECORDS;
	case CUTS_SCATTERED:
		return hash_number(record, 0) % (records + 1) <
		       MIN(SCATTERED_CUTS, (records + 2) / 3);
	default:
		return false;
	}
}

static uint64_t
records_of_mapper(const struct input_sample *sample, uint32_t mapper)
{
	uint64_t records = 0;

	for (size_t i = 0; i < sample->count; i++)
		records += sample->windows[i].mapper == mapper ? sample->windows[i].start_count : 0;
	return records;
}

/* The pieces of the sample, as they are being listed. */
struct piece_list {
	struct buffer *lines;
	struct piece open; /* its length is not known yet */
	uint64_t cuts;
};

static void
end_piece(struct piece_list *l, uint64_t end)
{
	l->open.length = end - l->open.offset;
	if (l->open.length > 0)
		piece_write(&l->open, l->lines);
}

static void
start_piece(struct piece_list *l, const struct window *w, uint64_t start)
{
	l->open.offset = w->offset + start;
	l->open.origin = w->origin + start;
	/* Either way, no header is looked for in the piece. */
	l->open.line = l->open.origin > 0 ? UNKNOWN_LINE : 0;
	l->open.name = w->name;
	l->open.header = buffer_bytes(&w->header);
	l->open.mapper = w->mapper;
}

/* Returns what count_cuts does. Cuts that the options ask for are always made. */
static uint64_t
list_sample(const struct steps *s, enum cuts cuts, struct buffer *to)
{
	const struct plan *plan = s->plan;
	const struct window *first = s->sample->windows, *end = first + s->sample->count;
	struct piece_list l = {to, {.path = s->sample->path, .identity.size = s->sample->size}};
	uint64_t record = 0, records = 0;

	for (const struct window *w = first; w < end; w++) {
		const bool new_mapper = w == first || w->mapper != w[-1].mapper;
		const bool follows = !new_mapper && w->file == w[-1].file && w->origin == w[-1].end;
		const bool must_cut =
		    new_mapper || plan->input.split_records > 0 ||
		    (!follows && (plan->commands.per_file ||
		                  (plan->output.reuse != NULL && w->file != w[-1].file)));

		if (new_mapper) {
			record = 0;
			records = records_of_mapper(s->sample, w->mapper);
		}
		for (size_t i = 0; i < w->start_count; i++, record++) {
			const bool forced = i == 0 && must_cut;
			const bool cut = forced || is_cut(cuts, record, records);

			if (!cut && (i > 0 || follows))
				continue;
			if (i > 0 || w > first) {
				end_piece(&l, i > 0 ? w->offset + w->starts[i]
				                    : w[-1].offset + w[-1].size);
				l.open.task += cut;
			}
			l.cuts += cut && !forced;
			start_piece(&l, w, w->starts[i]);
		}
	}
	end_piece(&l, end[-1].offset + end[-1].size);
	return l.cuts;
}

uint64_t
count_cuts(const struct steps *s, enum cuts cuts)
{
	struct buffer pieces = {0};
	const uint64_t count = list_sample(s, cuts, &pieces);

	buffer_free(&pieces);
	return count;
}

int
run_mapper(struct steps *s, enum cuts cuts, const char *to, struct error *e)
{
	struct strings options = {0};
	struct buffer pieces = {0};

	list_sample(s, cuts, &pieces);
	hand_on(s->plan, for_mapper, LENGTH(for_mapper), &options);
	if (s->plan->input.format.header == HEADER_REPEAT)
		add_option(&options, "--header", "repeat");
	add_option(&options, "-R", "0");
	return run_step(s, &options, &pieces, NULL, to, e);
}

/* NULL if there are too many keys to count this one's lines. */
static struct key_count *
count_line(struct steps *s, struct bytes line)
{
	const struct sort_spec *spec = s->keys.spec;
	struct key_count *key;
	struct error ignored;
	uint32_t partition;

	if (spec->partitioner == PARTITION_FIELD &&
	    partition_by_field(spec, &line, &partition, &ignored) < 0)
		return NULL;
	if ((key = key_counts_find(&s->keys, line, true)) != NULL)
		key->lines++;
	return key;
}

int
survey_keys(struct steps *s, const char *mapped, struct error *e)
{
	struct line_file lines;
	struct bytes line;
	int got = line_file_open(&lines, mapped, s->keys.spec->dialect, e);

	while (got >= 0 && (got = line_file_next(&lines, &line, e)) > 0) {
		const struct key_count *key = count_line(s, line);

		if (key != NULL && key->lines > s->most_lines) {
			s->most_lines = key->lines;
			s->largest_key = key->hash;
		}
	}
	s->key_stride = s->plan->commands.per_key ? s->keys.count / PER_KEY_MOST + 1 : 1;
	line_file_close(&lines);
	return got;
}

static bool
is_passed_on(const struct steps *s, const struct key_count *key)
{
	return s->key_stride == 1 ||
	       (key != NULL && (key->hash % s->key_stride == 0 || key->hash == s->largest_key));
}

/* The task for the line of that key which has just been counted. */
static uint32_t
task_for(struct key_count *key, enum sharing sharing)
{
	if (key == NULL || key->lines == 1 || sharing == SHARE_ALL)
		return 0;
	if (sharing == SHARE_PAIR_APART)
		return key->lines > 2;
	if (sharing != SHARE_SCATTERED)
		return MIN(key->lines - 1, sharing == SHARE_FIRST_APART ? 1 : 2);
	key->task +=
	    key->task + 1 < COMBINER_TASKS && hash_number(key->lines, key->hash) % key->lines == 0;
	return key->task;
}

static char *
share_path(const struct steps *s, uint32_t task)
{
	return format_string("%s/share-%" PRIu32, s->directory, task);
}

/* Copy lines to the files of their tasks. The line at that place in each key goes twice. */
static int
copy_lines(struct steps *s, const char *from, enum sharing sharing, uint32_t repeated,
           FILE *const shares[], struct error *e)
{
	struct line_file lines;
	struct bytes line;
	int got = line_file_open(&lines, from, s->keys.spec->dialect, e);

	key_counts_restart(&s->keys);
	while (got >= 0 && (got = line_file_next(&lines, &line, e)) > 0) {
		struct key_count *key = count_line(s, line);
		FILE *to = shares[task_for(key, sharing)];
		const int times = !is_passed_on(s, key)                   ? 0
		                  : key != NULL && key->lines == repeated ? 2
		                                                          : 1;

		for (int i = 0; i < times; i++)
			if (fwrite(line.data, line.size + 1, 1, to) != 1)
				got = fail_errno(e, "%s: cannot write", SHOW(s->directory));
	}
	line_file_close(&lines);
	return got;
}

/* The same, and list a piece for each task. */
static int
share_lines(struct steps *s, const char *from, enum sharing sharing, uint32_t repeated,
            struct buffer *pieces, struct error *e)
{
	FILE *shares[COMBINER_TASKS] = {0};
	char *paths[COMBINER_TASKS];
	struct piece p = {.name = "the mapped sample"};
	int result = 0;

	for (uint32_t i = 0; i < COMBINER_TASKS; i++)
		if ((shares[i] = fopen(paths[i] = share_path(s, i), "we")) == NULL)
			result = fail_errno(e, "%s", SHOW(paths[i]));
	if (result == 0)
		result = copy_lines(s, from, sharing, repeated, shares, e);
	for (uint32_t i = 0; i < COMBINER_TASKS; i++) {
		p.path = paths[i];
		p.length = p.identity.size = result == 0 ? (uint64_t)ftello(shares[i]) : 0;
		if (i == 0 || p.length > 0) {
			piece_write(&p, pieces);
			p.task++;
		}
		if (shares[i] != NULL && fclose(shares[i]) == EOF && result == 0)
			result = fail_errno(e, "%s", SHOW(paths[i]));
		free(paths[i]);
	}
	return result;
}

int
repeat_second_lines(struct steps *s, const char *path, struct error *e)
{
	struct buffer pieces = {0};
	char *share = share_path(s, 0);
	int result = share_lines(s, path, SHARE_ALL, 2, &pieces, e);

	if (result == 0 && rename(share, path) < 0)
		result = fail_errno(e, "%s", SHOW(path));
	buffer_free(&pieces);
	free(share);
	return result;
}

/*
 * Keys go by number, since mapped lines have no header. There is one partition unless the lines
 * say theirs: the ranges of --partitioner range would move with the cuts.
 */
static void
add_order(const struct sort_spec *spec, struct strings *options)
{
	struct buffer text = {0};
	struct tsv_line line;

	sort_spec_write(spec, &text);
	text.size--;
	for (line = tsv_line_of(buffer_string(&text)); line.rest != NULL;) {
		const char *name = tsv_take(&line), *value = tsv_take_bytes(&line).data;

		if (strcmp(name, "key") == 0)
			add_option(options, "-k", value);
	}
	add_number(options, "--partition-keys", spec->partition_keys);
	if (spec->dialect.csv)
		add_option(options, "--format", "csv");
	if (spec->partitioner == PARTITION_FIELD) {
		add_option(options, "--partitioner", "field");
		add_number(options, "-R", spec->partitions);
	}
	buffer_free(&text);
}

int
run_combiner(struct steps *s, const char *from, enum sharing sharing, const char *to,
             struct error *e)
{
	const struct sort_spec *spec = s->keys.spec;
	struct strings options = {0};
	struct buffer pieces = {0};

	if (share_lines(s, from, sharing, 0, &pieces, e) < 0) {
		buffer_free(&pieces);
		return -1;
	}
	add_order(spec, &options);
	add_option(&options, "-c", s->plan->commands.combiner);
	add_option(&options, "-r", "command -p cat");
	return run_step(s, &options, &pieces,
	                spec->partitioner == PARTITION_FIELD ? &spec->dialect : NULL, to, e);
}

int
run_reducer(struct steps *s, const char *from, const char *to, struct error *e)
{
	const struct plan *plan = s->plan;
	struct strings options = {0};
	struct buffer pieces = {0};

	if (share_lines(s, from, SHARE_ALL, 0, &pieces, e) < 0) {
		buffer_free(&pieces);
		return -1;
	}
	add_order(s->keys.spec, &options);
	hand_on(plan, for_reducer, LENGTH(for_reducer), &options);
	if (plan->commands.reducer != NULL || plan->commands.combiner != NULL)
		add_option(&options, "-r",
		           plan->commands.reducer != NULL ? plan->commands.reducer
		                                          : plan->commands.combiner);
	return run_step(s, &options, &pieces, NULL, to, e);
}
