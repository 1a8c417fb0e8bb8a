#include "plan/plan.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

#define AT(member) offsetof(struct plan, member)

enum { STAGES = MAP | SPILL | REDUCE, READERS = SPLIT | READER };

/* clang-format off */
const struct setting plan_settings[] = {
/*	name, letter, type, member; given to, effect; least, most, words */
	{"input", 'i', SETTING_INPUT, 0, SPLIT},
	{"files-from", 0, SETTING_INPUT, 0, SPLIT},
	{"map", 'm', SETTING_LIST, AT(commands.mappers), SPLIT | MAP, CHANGES_MAP},

	{"pieces", 0, SETTING_TEXT, AT(input.pieces), SPLIT},
	{"own-file", 0, SETTING_LIST, AT(input.own_files)},
	{"format", 0, SETTING_CHOICE, AT(input.format.kind), READERS, CHANGES_MAP, .words = "lines|csv|fasta|fastq|bytes|tsv|jsonl|blanks|access-log|regex"},
	{"header", 0, SETTING_CHOICE, AT(input.format.header), READERS | WRITER, CHANGES_MAP, HEADER_DROP, .words = "drop|repeat|keep"},
	{"no-header", 0, SETTING_FLAG, AT(input.format.no_header), READERS | WRITER, CHANGES_MAP},
	{"header-prefix", 0, SETTING_TEXT, AT(input.format.header_prefix), READERS | SPILL, CHANGES_MAP},
	{"paired", 0, SETTING_FLAG, AT(input.format.paired), READERS, CHANGES_MAP},
	{"skip-lines", 0, SETTING_NUMBER, AT(input.format.skip_lines), READERS, CHANGES_MAP},
	{"record-separator", 0, SETTING_TEXT, AT(input.record_separator), READERS, CHANGES_MAP},
	{"encoding", 0, SETTING_TEXT, AT(input.format.encoding), READERS, CHANGES_MAP},
	{"raw", 0, SETTING_FLAG, AT(input.format.raw), READERS, CHANGES_MAP},
	{"lone-cr", 0, SETTING_FLAG, AT(input.format.lone_cr), READERS, CHANGES_MAP},
	{"delimiter", 0, SETTING_TEXT, AT(table.delimiter), READERS | SPILL, CHANGES_MAP},
	{"regex", 0, SETTING_TEXT, AT(input.format.pattern), READERS, CHANGES_MAP},
	{"where", 0, SETTING_LIST, AT(table.where), READERS, CHANGES_MAP},
	{"fields", 0, SETTING_TEXT, AT(table.fields), READERS, CHANGES_MAP},
	{"map-format", 0, SETTING_CHOICE, AT(table.asked_map_format), READERS | SPILL, CHANGES_MAP, MAP_CSV, .words = "csv|tsv|jsonl|lines"},
	{"na", 0, SETTING_TEXT, AT(table.na), READER | SPILL, CHANGES_MAP, .may_be_empty = true},
	{"decimal-comma", 0, SETTING_FLAG, AT(table.decimal_comma), READERS | SPILL, CHANGES_MAP},
	{"split-size", 's', SETTING_SIZE, AT(input.split_size), SPLIT, CHANGES_PARTS, 1, .words = "none|fit"},
	{"mark-first", 0, SETTING_FLAG, AT(input.marks_first), SPLIT},
	{"split-records", 0, SETTING_NUMBER, AT(input.split_records), SPLIT, CHANGES_PARTS, 1},

	{"combine", 'c', SETTING_COMMAND, AT(commands.combiner), SPILL, CHANGES_MAP},
	{"combine-any-keys", 0, SETTING_FLAG, AT(commands.rules.combines_any_keys), SPILL, CHANGES_MAP},
	{"reduce", 'r', SETTING_COMMAND, AT(commands.reducer), 0, CHANGES_REDUCE},
	{"per-file", 0, SETTING_FLAG, AT(commands.per_file), MAP, CHANGES_MAP},
	{"per-key", 0, SETTING_FLAG, AT(commands.per_key), 0, CHANGES_REDUCE},
	{"ok-status", 0, SETTING_LIST, AT(commands.ok_statuses), STAGES, CHANGES_MAP},
	{"env", 0, SETTING_ENV, AT(commands.rules.settings), STAGES, CHANGES_MAP},
	{"env-name", 0, SETTING_LIST, AT(commands.passed)},
	{"setup", 0, SETTING_COMMAND, AT(commands.rules.setup), STAGES, CHANGES_MAP},
	{"task-memory", 0, SETTING_SIZE, AT(commands.rules.memory_limit), STAGES, .least = MIB},
	{"task-cpu", 0, SETTING_NUMBER, AT(commands.rules.cpu_limit), STAGES, .least = 1},
	{"file", 0, SETTING_LIST, AT(commands.files), 0, CHANGES_MAP},
	{"archive", 0, SETTING_LIST, AT(commands.archives), 0, CHANGES_MAP},
	{"private-directory", 0, SETTING_FLAG, AT(commands.has_private_directory), 0, CHANGES_MAP},
	{"check-files", 0, SETTING_FLAG, AT(commands.checks_files)},
	{"reporter-prefix", 0, SETTING_TEXT, AT(commands.reporter_prefix)},

	{"separator", 't', SETTING_TEXT, AT(sort.separator), READERS | SPILL, CHANGES_MAP},
	{"zero-terminated", 'z', SETTING_FLAG, AT(sort.zero_terminated), READERS | SPILL | REDUCE, CHANGES_MAP},
	{"key", 'k', SETTING_LIST, AT(sort.keys), SPILL, CHANGES_MAP},
	{"partition-keys", 0, SETTING_NUMBER, AT(sort.partition_keys), SPILL, CHANGES_MAP, 1, MAX_KEYS},
	{"aggregate", 'a', SETTING_LIST, AT(sort.aggregates), SPILL, CHANGES_MAP},
	{"no-key", 0, SETTING_FLAG, AT(sort.no_key), SPILL, CHANGES_MAP},
	{"first", 0, SETTING_NUMBER, AT(sort.first), SPILL, CHANGES_MAP, 1},
	{"top", 0, SETTING_NUMBER, AT(sort.top), SPILL, CHANGES_MAP, 1},
	{"partitioner", 0, SETTING_CHOICE, AT(sort.partitioner), SPILL, CHANGES_MAP, .words = "hash|range|field"},
	{"reducers", 'R', SETTING_NUMBER, AT(reducers), 0, CHANGES_PARTS, 0, MAX_PARTITIONS, "auto"},

	{"on", 0, SETTING_LIST, AT(join.on), SPLIT | SPILL, CHANGES_MAP},
	{"left", 0, SETTING_LIST, AT(join.options[LEFT_SIDE]), SPLIT | SPILL, CHANGES_MAP},
	{"right", 0, SETTING_LIST, AT(join.options[RIGHT_SIDE]), SPLIT | SPILL, CHANGES_MAP},
	{"type", 0, SETTING_CHOICE, AT(join.type), REDUCE, CHANGES_REDUCE, .words = "inner|left|right|full|semi|anti"},

	{"output", 'o', SETTING_TEXT, AT(output.path)},
	{"output-file", 0, SETTING_TEXT, AT(output.file)},
	{"output-format", 0, SETTING_CHOICE, AT(output.format), SPILL | WRITER, CHANGES_OUTPUT, OUTPUT_TSV, .words = "tsv|csv|jsonl|bytes"},
	{"format-from-name", 0, SETTING_FLAG, AT(output.format_from_name), SPILL | WRITER, CHANGES_OUTPUT},
	{"compress", 0, SETTING_CHOICE, AT(output.asked_compression), WRITER, CHANGES_OUTPUT, ASKED_ZSTD, .words = "zstd|gzip|none"},
	{"output-by-key", 0, SETTING_FLAG, AT(output.by_key), WRITER, CHANGES_OUTPUT},
	{"no-empty-parts", 0, SETTING_FLAG, AT(output.no_empty_parts), WRITER, CHANGES_OUTPUT},
	{"part-of", 0, SETTING_CHOICE, AT(output.part_of), WRITER, CHANGES_OUTPUT, PART_OF_STREAM, .words = "stream|directory"},
	{"feed-header", 0, SETTING_FLAG, AT(output.feeds_header), REDUCE, CHANGES_REDUCE},
	{"overwrite", 0, SETTING_FLAG, AT(output.overwrite)},
	{"resume", 0, SETTING_FLAG, AT(output.resume)},
	{"update", 0, SETTING_FLAG, AT(output.update)},
	{"reuse", 0, SETTING_TEXT, AT(output.reuse)},

	{"slots", 'j', SETTING_NUMBER, AT(resources.asked_slots), WORKER, .most = MAX_SLOTS},
	{"map-slots", 0, SETTING_NUMBER, AT(resources.phase_slots[PHASE_MAP]), .least = 1, MAX_SLOTS},
	{"reduce-slots", 0, SETTING_NUMBER, AT(resources.phase_slots[PHASE_REDUCE]), .least = 1, MAX_SLOTS},
	{"cpus-per-task", 0, SETTING_NUMBER, AT(commands.rules.cpus), STAGES, CHANGES_MAP, 1, MAX_SLOTS},
	{"memory-per-task", 0, SETTING_SIZE, AT(resources.memory_per_task), .least = MIB},
	{"machine-memory", 0, SETTING_SIZE, AT(resources.machine_memory), WORKER, .least = MIB},
	{"memory", 'S', SETTING_SIZE, AT(resources.asked_memory), WORKER, .least = 1},
	{"scratch", 'T', SETTING_LIST, AT(resources.asked_scratch), WORKER},
	{"merge-factor", 0, SETTING_NUMBER, AT(resources.merge_factor), SPILL | REDUCE, .least = 2, 1000000},
	{"sort-buffer", 0, SETTING_SIZE, AT(resources.sort_buffer), SPILL, .least = 4096},
	{"compress-segments", 0, SETTING_TOGGLE, AT(resources.compress_segments), SPILL | REDUCE},
	{"no-compress-segments", 0, SETTING_TOGGLE, AT(resources.compress_segments)},

	{"attempts", 0, SETTING_NUMBER, AT(faults.attempts), .least = 1, 1000, .is_both_phases = true},
	{"map-attempts", 0, SETTING_NUMBER, AT(faults.attempts[PHASE_MAP]), .least = 1, 1000},
	{"reduce-attempts", 0, SETTING_NUMBER, AT(faults.attempts[PHASE_REDUCE]), .least = 1, 1000},
	{"timeout", 0, SETTING_REAL, AT(faults.timeout), STAGES},
	{"worker-timeout", 0, SETTING_REAL, AT(faults.worker_timeout)},
	{"speculation", 0, SETTING_TOGGLE, AT(faults.speculation), .is_both_phases = true},
	{"no-speculation", 0, SETTING_TOGGLE, AT(faults.speculation), .is_both_phases = true},
	{"map-speculation", 0, SETTING_TOGGLE, AT(faults.speculation[PHASE_MAP])},
	{"no-map-speculation", 0, SETTING_TOGGLE, AT(faults.speculation[PHASE_MAP])},
	{"reduce-speculation", 0, SETTING_TOGGLE, AT(faults.speculation[PHASE_REDUCE])},
	{"no-reduce-speculation", 0, SETTING_TOGGLE, AT(faults.speculation[PHASE_REDUCE])},
	{"cluster-speculation", 0, SETTING_FLAG, AT(faults.speculates_on_cluster)},
	{"skip-bad", 0, SETTING_NUMBER, AT(faults.skip_bad)},
	{"skip-bad-in", 0, SETTING_CHOICE, AT(faults.skip_bad_in), .words = "map|reduce"},
	{"skip-bad-files", 0, SETTING_NUMBER, AT(faults.skip_bad_files), READERS},
	{"max-failed", 0, SETTING_REAL, AT(faults.max_failed), .most = 100, .is_both_phases = true},
	{"max-failed-maps", 0, SETTING_REAL, AT(faults.max_failed[PHASE_MAP]), .most = 100},
	{"max-failed-reduces", 0, SETTING_REAL, AT(faults.max_failed[PHASE_REDUCE]), .most = 100},

	{"slurm", 0, SETTING_FLAG, AT(cluster.slurm)},
	{"nodes", 0, SETTING_NUMBER, AT(cluster.nodes), .least = 1, 100000},
	{"slurm-option", 0, SETTING_LIST, AT(cluster.slurm_options)},
	{"ssh", 0, SETTING_HOSTS, AT(cluster.ssh)},
	{"ssh-option", 0, SETTING_LIST, AT(cluster.ssh_options)},
	{"listen", 0, SETTING_TEXT, AT(cluster.listen)},
	{"key-file", 0, SETTING_TEXT, AT(cluster.key_file)},
	{"shuffle-port", 0, SETTING_NUMBER, AT(cluster.shuffle_port), WORKER, .most = UINT16_MAX},
	{"racks", 0, SETTING_TEXT, AT(cluster.racks)},
	{"slow-start", 0, SETTING_REAL, AT(cluster.slow_start), .most = 100},
	{"cache-size", 0, SETTING_SIZE, AT(cluster.cache_size), WORKER},

	{"submission", 0, SETTING_TEXT, AT(pool.directory)},
	{"snapshot", 0, SETTING_TEXT, AT(pool.snapshot)},
	{"caller-directory", 0, SETTING_TEXT, AT(caller.directory)},
	{"caller-identity", 0, SETTING_TEXT, AT(caller.identity)},
	{"caller-umask", 0, SETTING_NUMBER, AT(caller.umask), .most = 0777},
	{"pool-slots", 0, SETTING_NUMBER, AT(pool.slots), .most = MAX_SLOTS},
	{NULL},
};
/* clang-format on */

/* The first rows, whose order among each other says which mapper reads what. */
enum { INPUT_ROW, FILES_FROM_ROW, MAP_ROW, OTHER_ROWS };

static const struct plan defaults = {
    .sort.partition_keys = 1,
    .reducers = 1,
    .resources = {.asked_slots = UNSET, .merge_factor = 512},
    .faults = {{4, 4}, .skip_bad_in = PHASE_COUNT, .timeout = 600, .worker_timeout = 30},
    .cluster = {.cache_size = 4 * GIB, .slow_start = 5}};

struct plan
plan_new(void)
{
	return defaults;
}

void
plan_free(struct plan *p)
{
	settings_free(plan_settings, p);
	plan_free_sides(p);
	for (size_t i = 0; i < p->input.count; i++)
		free(p->input.paths[i].path);
	free(p->input.paths);
	buffer_free(&p->input.record_ending);
	query_free(&p->table.query);
	strings_free(&p->resources.scratch);
}

int
plan_set(struct plan *p, const struct setting *s, const char *value, struct error *e)
{
	if (s->type == SETTING_ENV && *value != '\0' && strchr(value, '=') == NULL)
		s = setting_named(plan_settings, "env-name");
	if (s->type != SETTING_INPUT)
		return setting_parse(s, p, value, e);

	const struct input_path input = {copy_string(value), s == &plan_settings[FILES_FROM_ROW],
	                                 (uint32_t)p->commands.mappers.count};

	APPEND(p->input.paths, p->input.count, input);
	return 0;
}

void
plan_visit(const struct plan *p, setting_visitor *visit, void *context)
{
	const struct strings *mappers = &p->commands.mappers;
	size_t mapper = 0;

	for (size_t i = 0; i < p->input.count; i++) {
		const struct input_path *input = &p->input.paths[i];

		while (mapper < input->mapper && mapper < mappers->count)
			visit(&plan_settings[MAP_ROW], mappers->items[mapper++], context);
		visit(&plan_settings[input->is_list ? FILES_FROM_ROW : INPUT_ROW], input->path,
		      context);
	}
	while (mapper < mappers->count)
		visit(&plan_settings[MAP_ROW], mappers->items[mapper++], context);
	settings_visit(plan_settings + OTHER_ROWS, p, &defaults, visit, context);
}

void
plan_write(const struct plan *p, const struct strings *scratch, struct buffer *to)
{
	struct plan for_tasks = *p;

	for_tasks.input.count = 0;
	for_tasks.resources.asked_scratch = *scratch;
	plan_visit(&for_tasks, setting_write, to);
}

struct argument_list {
	const struct plan *plan;
	unsigned programs;
	struct strings *argv;
};

static bool
is_given(const struct argument_list *a, const struct setting *s)
{
	const bool is_sorting = s->offset == AT(sort.keys) || s->offset == AT(sort.aggregates);

	/* Whoever reads a file finds its header by all the names that the job has. */
	if (is_sorting && a->plan->table.query.named_count > 0 && (a->programs & READERS))
		return true;
	if ((is_sorting || s->offset == AT(sort.no_key)) && a->plan->input.format.guesses_header &&
	    (a->programs & READERS))
		return true;
	/* The header of a mapper's table is written out only as that of the input would be. */
	if (s->offset == AT(input.format.header) && a->plan->table.map_format != MAP_LINES &&
	    (a->programs & SPILL))
		return true;
	/* Otherwise mr-map needs keys only to name files by them. */
	if (s->offset == AT(sort.keys) || s->offset == AT(sort.partition_keys))
		return (a->programs & SPILL) || (a->plan->output.by_key && (a->programs & MAP));
	/* Stages get --env through variables, which other users cannot read. */
	return (s->given_to & a->programs) && s->type != SETTING_ENV &&
	       !(s->letter == 'j' && has_no_slots(a->plan));
}

static void
add_arguments(const struct setting *s, const char *value, void *argument_list)
{
	const struct argument_list *a = argument_list;

	if (!is_given(a, s))
		return;
	/* A command line that was nearly too long must not grow by a -i for each file. */
	if (s->letter == 'i' && a->plan->commands.mappers.count <= 1 && *value != '-')
		strings_add(a->argv, value);
	else
		setting_add_arguments(s, value, a->argv);
}

void
plan_arguments(const struct plan *p, unsigned programs, struct strings *argv)
{
	plan_visit(p, add_arguments, &(struct argument_list){p, programs, argv});
}

struct fingerprinting {
	enum effect least;
	uint64_t hash;
};

static void
add_to_fingerprint(const struct setting *s, const char *value, void *fingerprinting)
{
	struct fingerprinting *f = fingerprinting;

	if (s->effect >= f->least)
		f->hash = hash_bytes(bytes_of(value), hash_bytes(bytes_of(s->name), f->hash));
}

uint64_t
plan_fingerprint(const struct plan *p, enum effect least, uint64_t seed)
{
	struct fingerprinting f = {least, seed};

	plan_visit(p, add_to_fingerprint, &f);
	return f.hash;
}
