#include "cli/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/tsv_line.h"
#include "cli/option_table.h"
#include "input/recode.h"
#include "key/columns.h"
#include "os/machine.h"
#include "os/scratch.h"
#include "sort/budget.h"

enum { FIRST_LONG = 256 };

struct options
options_new(void)
{
	return (struct options){.spec = sort_spec_default(),
	                        .reducers = 1,
	                        .partition_keys = 1,
	                        .partition = UNSET,
	                        .merge_factor = 512,
	                        .decode_memory = UNSET,
	                        .attempts = {4, 4},
	                        .skip_bad_in = PHASE_COUNT,
	                        .reporter_prefix = "reporter:",
	                        .input_end = UINT64_MAX,
	                        .cache_size = 4 * GIB,
	                        .slow_start = 5,
	                        .wait = 600,
	                        .priority = PRIORITY_NORMAL,
	                        .token = "-",
	                        .timeout = 600,
	                        .worker_timeout = 30};
}

static const char *const priority_names[] = {"very-high", "high", "normal", "low", "very-low"};

const char *
priority_name(enum priority priority)
{
	return priority_names[priority];
}

enum priority
take_priority(struct tsv_line *line)
{
	return (enum priority)tsv_take_choice(line, priority_names, LENGTH(priority_names));
}

void
options_free(struct options *o)
{
	struct strings *const lists[] = {&o->operands,      &o->mappers,   &o->rules.settings,
	                                 &o->scratch,       &o->wrap_only, &o->files,
	                                 &o->archives,      &o->ssh,       &o->ssh_options,
	                                 &o->slurm_options, &o->spool,     &o->own_files};

	for (size_t i = 0; i < LENGTH(lists); i++)
		strings_free(lists[i]);
	for (size_t i = 0; i < o->given_count; i++)
		free(o->given[i].value);
	buffer_free(&o->record_separator);
	free(o->given);
	free(o->inputs);
}

/* As the user would write it: by its letter if it has one. */
static char *
spelling(const struct option_spec *spec)
{
	return spec->letter != 0 ? format_string("-%c", spec->letter)
	                         : format_string("--%s", spec->name);
}

static int
take(struct options *o, const struct option_spec *spec, const char *value, struct error *e)
{
	struct given given = {spec, copy_string(value)};
	char *name;

	/* The second -r must not quietly replace the first. */
	if (option_is_command(spec) && spec->letter != 'm' && option_was_given(o, spec->name)) {
		free(given.value);
		return fail(e, FAULT_USAGE, "--%s is given twice; join the commands with | instead",
		            spec->name);
	}
	APPEND(o->given, o->given_count, given);
	if (spec->set(o, spec, given.value, e) == 0)
		return 0;
	name = spelling(spec);
	fail_at(e, "%s \"%s\"", name, SHOW(value));
	free(name);
	return -1;
}

int
options_apply(struct options *o, const char *name, const char *value, struct error *e)
{
	const struct option_spec *spec = spec_named(name);

	return spec->name != NULL ? take(o, spec, value, e)
	                          : fail(e, FAULT_USAGE, "unknown option --%s", SHOW(name));
}

static struct option *
getopt_tables(unsigned programs, struct buffer *letters)
{
	struct option *longs = NULL, none = {0};
	size_t count = 0;

	/* Operands come back in their places, since they are inputs among the -i. */
	buffer_printf(letters, "-:");
	for (const struct option_spec *spec = option_table; spec->name != NULL; spec++) {
		struct option row = {spec->name, spec->argument != NULL, NULL,
		                     FIRST_LONG + (int)(spec - option_table)};

		if (!(spec->programs & programs))
			continue;
		APPEND(longs, count, row);
		if (spec->letter != 0)
			buffer_printf(letters, "%c%s", spec->letter,
			              spec->argument != NULL ? ":" : "");
	}
	APPEND(longs, count, none);
	return longs;
}

static const struct option_spec *
spec_for(int code)
{
	const struct option_spec *spec = option_table;

	if (code >= FIRST_LONG)
		return spec + code - FIRST_LONG;
	while (spec->letter != code)
		spec++;
	return spec;
}

static int
take_operand(struct options *o, enum program_mask program, const char *operand, struct error *e)
{
	if (!(program & (SPLIT | MASTER))) {
		strings_add(&o->operands, operand);
		return 0;
	}
	if (take(o, spec_for('i'), operand, e) < 0)
		return -1;
	o->inputs[o->input_count - 1].mapper = UINT32_MAX;
	return 0;
}

/* These would pass for a letter and its value. */
static const char *const hadoops[] = {"-input", "-output", "-mapper", "-combiner", "-reducer"};

static int
fail_unknown(const char *word, const struct option *known, struct error *e)
{
	const struct bytes name = {word + 2, strcspn(word + 2, "=")};
	const char *nearest = NULL;

	for (size_t least = 1 + MIN(name.size / 3, 3), distance; known->name != NULL; known++)
		if ((distance = edit_distance(name, known->name)) < least) {
			least = distance;
			nearest = known->name;
		}
	return nearest != NULL
	           ? fail(e, FAULT_USAGE, "unknown or ambiguous option %s; did you mean --%s?",
	                  SHOW(word), nearest)
	           : fail(e, FAULT_USAGE, "unknown or ambiguous option %s; --help-all lists them",
	                  SHOW(word));
}

bool
options_mention(unsigned programs, const char *const names[], int argc, char *argv[])
{
	struct buffer letters = {0};
	struct option *longs = getopt_tables(programs, &letters);
	bool found = false;

	for (int code;
	     (code = getopt_long(argc, argv, buffer_string(&letters), longs, NULL)) != -1;)
		for (const char *const *name = names; code >= FIRST_LONG && *name != NULL; name++)
			found |= strcmp(spec_for(code)->name, *name) == 0;
	optind = 0;
	buffer_free(&letters);
	free(longs);
	return found;
}

/* Is --key given where --key-file is meant? Taken for a column's name, it would fail obscurely. */
static bool
mistakes_key(enum program_mask program, char *argv[])
{
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];

	return optarg != NULL && (strcmp(word, "--key") == 0 || strncmp(word, "--key=", 6) == 0) &&
	       (program == POOL || strchr(optarg, '/') != NULL || access(optarg, F_OK) == 0);
}

int
options_parse(struct options *o, enum program_mask program, int argc, char *argv[], struct error *e)
{
	static const char *const addresses[] = {"listen", "master", "submit", NULL};
	const bool may_need_key_file =
	    program == POOL ||
	    (program == MASTER && options_mention(MASTER, addresses, argc, argv) &&
	     !options_mention(MASTER, (const char *[]){"key-file", NULL}, argc, argv));
	struct buffer letters = {0};
	struct option *longs = getopt_tables(program, &letters);
	int code, result = 0;

	while (result == 0 &&
	       (code = getopt_long(argc, argv, buffer_string(&letters), longs, NULL)) != -1) {
		if (code == 1)
			result = take_operand(o, program, argv[optind - 1], e);
		else if (code == ':')
			result = fail(e, FAULT_USAGE, "%s needs a value", SHOW(argv[optind - 1]));
		else if (code == '?' && optopt > 0 && optopt < FIRST_LONG)
			result = fail(e, FAULT_USAGE, "unknown option -%c", optopt);
		else if (code == '?')
			result = fail_unknown(argv[optind - 1], longs, e);
		else if (optarg == argv[optind - 1] + 2 &&
		         find_choice(argv[optind - 1], hadoops, LENGTH(hadoops)) < LENGTH(hadoops))
			result = fail(e, FAULT_USAGE, "%s is for mr-streaming; here it is -%c",
			              argv[optind - 1], code);
		else if (may_need_key_file && mistakes_key(program, argv))
			result =
			    fail(e, FAULT_USAGE,
			         "--key is the sort key, -k; for the file, write --key-file %s",
			         SHOW(optarg));
		else
			result = take(o, spec_for(code),
			              spec_for(code)->argument != NULL ? optarg : "", e);
	}
	for (int i = optind; result == 0 && i < argc; i++)
		result = take_operand(o, program, argv[i], e);
	buffer_free(&letters);
	free(longs);
	return result;
}

bool
option_was_given(const struct options *o, const char *name)
{
	for (size_t i = 0; i < o->given_count; i++)
		if (strcmp(o->given[i].spec->name, name) == 0)
			return true;
	return false;
}

bool
has_no_slots(const struct options *o)
{
	return o->slots == 0 && option_was_given(o, "slots");
}

static int
claim_inputs(struct options *o, struct error *e)
{
	uint32_t claimed = 0;

	for (size_t i = 0; i < o->input_count; i++) {
		struct input_path *input = &o->inputs[i];

		if (o->mappers.count <= 1)
			input->mapper = 0;
		else if (input->mapper >= o->mappers.count)
			return fail(e, FAULT_USAGE,
			            "no mapper claims %s: with several -m, put -i PATH before each",
			            SHOW(input->path));
		claimed += input->mapper == claimed;
	}
	if (o->mappers.count > 1 && claimed < o->mappers.count)
		return fail(e, FAULT_USAGE, "the mapper `%s` has no -i before it",
		            SHOW(o->mappers.items[claimed]));
	return 0;
}

static int
finish_format(struct options *o, enum program_mask program, struct error *e)
{
	struct format *f = &o->format;
	const bool csv = f->kind == FORMAT_CSV, mapped = o->mappers.count > 0;
	struct dialect *sorted = &o->spec.dialect;

	sorted->terminator = o->zero ? '\0' : '\n';
	f->dialect = (struct dialect){(char)(csv && !o->has_separator ? ',' : sorted->separator),
	                              sorted->terminator, csv};
	f->record_separator = buffer_bytes(&o->record_separator);
	f->read_by_us = !mapped && o->reducers > 0 && (program & (SPILL | MASTER));
	if (!mapped)
		*sorted = f->dialect;
	if (f->read_by_us && f->header == HEADER_REPEAT)
		f->header = HEADER_DROP;

	f->raw |= f->kind == FORMAT_BYTES;

	if (f->kind == FORMAT_BYTES &&
	    (f->read_by_us || f->header != HEADER_NONE || f->skip_lines + o->split_records > 0))
		return fail(
		    e, FAULT_USAGE,
		    "--format bytes has no records to sort, count or pass over: give a mapper");
	if (f->lone_cr && (!format_is_plain_lines(f) || !format_drops_cr(f)))
		return fail(e, FAULT_USAGE,
		            "--lone-cr goes only with plain lines, and not with --raw or -z");
	if (f->kind != FORMAT_LINES && f->record_separator.size > 0)
		return fail(e, FAULT_USAGE, "--record-separator goes only with --format lines");
	if ((f->kind == FORMAT_FASTA || f->kind == FORMAT_FASTQ) && o->zero)
		return fail(e, FAULT_USAGE, "FASTA and FASTQ are made of lines: drop -z");
	if ((f->kind == FORMAT_FASTA || f->kind == FORMAT_FASTQ) && f->read_by_us)
		return fail(e, FAULT_USAGE,
		            "FASTA and FASTQ records span lines, and cannot be sorted: give a "
		            "mapper that makes a line of each, or -R 0");
	if (sort_spec_has_names(&o->spec) && (!f->read_by_us || f->header == HEADER_NONE))
		return fail(e, FAULT_USAGE,
		            "-k and -a take field numbers, as in -k2,2n; for a column's name, add "
		            "--header drop, and have no mapper");
	return f->encoding != NULL ? check_encoding(f->encoding, e) : 0;
}

int
options_finish(struct options *o, enum program_mask program, struct error *e)
{
	const char *reason;

	o->overwrite |= o->update;
	o->resume |= o->update;
	if ((reason = options_conflict(o, program)) != NULL)
		return fail(e, FAULT_USAGE, "%s", reason);
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		o->speculation[phase] |=
		    program == MASTER && is_clustered(o) && !o->speculation_given[phase];
	if (program == MASTER && is_clustered(o) && !o->plain_segments && !o->compress_segments &&
	    options_apply(o, "compress-segments", "", e) < 0)
		return -1;
	if (o->format.kind == FORMAT_BYTES)
		o->split_size = SPLIT_NEVER;
	if (o->memory == 0) {
		const uint64_t half = machine_memory() / 2;

		o->memory = MAX(half, JOB_LEAST_MEMORY);
	}
	if (o->scratch.count == 0)
		strings_add(&o->scratch, default_scratch());
	o->rules.timeout = o->timeout;
	/* With no -r, the combiner is the reducer too. */
	for (size_t status = 0; o->reducer == NULL && status < STATUS_COUNT; status++)
		o->rules.ok_status[AS_REDUCER][status] |= o->rules.ok_status[AS_COMBINER][status];
	o->spec.partition_keys = (uint32_t)o->partition_keys;
	o->spec.partitions = o->reducers == REDUCERS_AUTO ? 1 : (uint32_t)MAX(o->reducers, 1);
	if (finish_format(o, program, e) < 0 || (o->input_count > 0 && claim_inputs(o, e) < 0))
		return -1;
	return sort_spec_finish(&o->spec, e);
}

static bool
names_input(const struct option_spec *spec)
{
	return spec->letter == 'i' || strcmp(spec->name, "files-from") == 0;
}

static bool
is_handed_on(const struct options *o, const struct option_spec *spec, unsigned stage)
{
	/* mr-map needs keys only to name files by them. */
	if (spec->letter == 'k' || strcmp(spec->name, "partition-keys") == 0)
		return (stage & SPILL) || (o->by_key && (stage & MAP));
	return (spec->handed_to & stage) != 0 &&
	       !((stage & UNSEEN) && strcmp(spec->name, "env") == 0);
}

void
options_hand_on(const struct options *o, unsigned stage, struct strings *argv)
{
	for (size_t i = 0; i < o->given_count; i++) {
		const struct option_spec *spec = o->given[i].spec;

		if (!is_handed_on(o, spec, stage) || (spec->letter == 'j' && o->slots == 0))
			continue;
		/* A command line that was nearly too long must not grow by a -i for each file. */
		if (spec->letter != 'i' || o->mappers.count > 1 || o->given[i].value[0] == '-')
			strings_adopt(argv, spelling(spec));
		if (spec->argument != NULL)
			strings_add(argv, o->given[i].value);
	}
}

void
options_write(const struct options *o, const struct strings *scratch, struct buffer *to)
{
	for (size_t i = 0; i < o->given_count; i++)
		if (!names_input(o->given[i].spec) && o->given[i].spec->letter != 'T')
			tsv_add(to, "sss", "option", o->given[i].spec->name, o->given[i].value);
	for (size_t i = 0; i < scratch->count; i++)
		tsv_add(to, "sss", "option", "scratch", scratch->items[i]);
}

static uint64_t
fingerprint_from(const struct options *o, enum effect least, uint64_t seed)
{
	for (size_t i = 0; i < o->given_count; i++)
		if (o->given[i].spec->effect >= least)
			seed = hash_bytes(bytes_of(o->given[i].value),
			                  hash_bytes(bytes_of(o->given[i].spec->name), seed));
	return seed;
}

uint64_t
options_fingerprint(const struct options *o, enum phase phase, uint64_t seed)
{
	return fingerprint_from(
	    o, phase == PHASE_REDUCE || o->reducers == 0 ? CHANGES_OUTPUT : CHANGES_MAP, seed);
}

uint64_t
options_output_fingerprint(const struct options *o, uint64_t seed)
{
	return fingerprint_from(o, CHANGES_PARTS, seed);
}
