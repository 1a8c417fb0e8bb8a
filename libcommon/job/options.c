#include "job/options.h"

#include <getopt.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/words.h"
#include "input/recode.h"
#include "job/option_table.h"
#include "key/columns.h"
#include "net/address.h"
#include "sort/budget.h"

enum { FIRST_LONG = 256 };

struct options
options_new(void)
{
	return (struct options){.order = order_default(),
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
take_priority(struct words *line)
{
	return (enum priority)words_take_choice(line, priority_names, LENGTH(priority_names));
}

void
options_free(struct options *o)
{
	struct strings *const lists[] = {&o->operands,     &o->mappers,   &o->rules.settings,
	                                 &o->scratch,      &o->wrap_only, &o->files,
	                                 &o->archives,     &o->ssh,       &o->ssh_options,
	                                 &o->slurm_options};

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

static const struct option_spec *
spec_named(const char *name)
{
	const struct option_spec *spec = option_table;

	while (spec->name != NULL && strcmp(spec->name, name) != 0)
		spec++;
	return spec;
}

int
options_apply(struct options *o, const char *name, const char *value, struct error *e)
{
	const struct option_spec *spec = spec_named(name);

	return spec->name != NULL ? take(o, spec, value, e)
	                          : fail(e, FAULT_USAGE, "unknown option --%s", SHOW(name));
}

static struct option *
getopt_tables(enum taker program, struct buffer *letters)
{
	struct option *longs = NULL, none = {0};
	size_t count = 0;

	/* Operands come back in their places, since they are inputs among the -i. */
	buffer_printf(letters, "-:");
	for (const struct option_spec *spec = option_table; spec->name != NULL; spec++) {
		struct option row = {spec->name, spec->argument != NULL, NULL,
		                     FIRST_LONG + (int)(spec - option_table)};

		if (!(spec->takers & program))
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
take_operand(struct options *o, enum taker program, const char *operand, struct error *e)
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

static int
code_named(const char *name)
{
	return FIRST_LONG + (int)(spec_named(name) - option_table);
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

/* --key is the long form of -k, but beside an address it names the key file. */
static void
settle_key(struct option *longs, const char *letters, int argc, char *argv[])
{
	bool listens = false;

	for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;)
		listens |= code == code_named("listen") || code == code_named("master") ||
		           code == code_named("submit");
	for (optind = 0; listens && longs->name != NULL; longs++)
		longs->val = longs->val == code_named("key") ? code_named("key-file") : longs->val;
}

int
options_parse(struct options *o, enum taker program, int argc, char *argv[], struct error *e)
{
	struct buffer letters = {0};
	struct option *longs = getopt_tables(program, &letters);
	int code, result = 0;

	settle_key(longs, buffer_string(&letters), argc, argv);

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
finish_format(struct options *o, enum taker program, struct error *e)
{
	struct format *f = &o->format;
	const bool csv = f->kind == FORMAT_CSV, mapped = o->mappers.count > 0;
	struct dialect *sorted = &o->order.dialect;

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
	if (order_has_names(&o->order) && (!f->read_by_us || f->header == HEADER_NONE))
		return fail(e, FAULT_USAGE,
		            "-k and -a take field numbers, as in -k2,2n; for a column's name, add "
		            "--header drop, and have no mapper");
	return f->encoding != NULL ? check_encoding(f->encoding, e) : 0;
}

#define TCP_NEEDS_KEY                                                                              \
	"--listen on TCP needs --key FILE; make one with (umask 077; head -c 32 /dev/urandom "     \
	">FILE)"

static const char *
cluster_conflict(const struct options *o)
{
	const bool launches = o->slurm || o->ssh.count > 0;

	if (o->tenant != NULL)
		return NULL;
	if ((o->master != NULL || o->submit) && is_clustered(o))
		return "a submitted job runs on its master's workers: drop --slurm, --ssh and "
		       "--listen";
	if (o->master != NULL || o->submit)
		return o->http != NULL ? "mr-job page shows a submitted job: drop --http" : NULL;
	if (o->slurm && o->ssh.count > 0)
		return "give --slurm or --ssh, not both";
	if (!o->slurm && o->nodes + o->slurm_options.count > 0)
		return "--nodes and --slurm-option need --slurm";
	if (o->ssh.count == 0 && o->ssh_options.count > 0)
		return "--ssh-option needs --ssh";
	if (o->listen != NULL && address_is_tcp(o->listen) && o->key == NULL && !launches)
		return TCP_NEEDS_KEY;
	if (o->listen != NULL && !address_is_tcp(o->listen))
		return "--listen takes HOST:PORT, or :PORT for every address";
	if (o->key != NULL && (!is_clustered(o) || strcmp(o->key, "-") == 0))
		return "--key-file names a file, and goes with --listen";

	return NULL;
}

/* What mr-master refuses, each with its reason. */
static const char *
job_conflict(const struct options *o)
{
	const bool aggregates = o->order.aggregate_count > 0,
	           reduces = o->reducer != NULL || o->combiner != NULL;

	if (o->reducers == 0 && (aggregates || reduces))
		return "-R 0 does not sort, so it takes no -a, -c or -r";
	if (o->reducers == 0 && o->order.partitioner != PARTITION_HASH)
		return "-R 0 has no partitions, so it takes no --partitioner";
	if (o->reducers == REDUCERS_AUTO && o->order.partitioner == PARTITION_FIELD)
		return "--partitioner field needs a number for -R";
	if (o->output == NULL && (o->overwrite || o->resume || o->by_key))
		return "--overwrite, --resume and --output-by-key need -o";
	if (o->pieces != NULL && (o->input_count > 0 || o->overwrite))
		return "--pieces stands instead of inputs, and cannot go with --overwrite";
	if (o->wrap == NULL && o->wrap_only.count > 0)
		return "--wrap-only needs --wrap";
	return cluster_conflict(o);
}

static const char *
conflict(const struct options *o, enum taker program)
{
	if (o->order.aggregate_count > 0 && (o->reducer != NULL || o->combiner != NULL))
		return "-a stands instead of -c and -r";
	if (o->per_key && o->reducer == NULL && o->combiner == NULL)
		return "--per-key needs a reducer: give -r";
	if (o->split_size > 0 && o->split_records > 0)
		return "give -s or --split-records, not both";
	if (o->slots == 0 && option_was_given(o, "slots") &&
	    !(program == MASTER && (is_clustered(o) || o->master != NULL || o->submit)) &&
	    program != POOL)
		return "-j takes a number from 1; only a master with --listen can do without slots";
	if (o->memory > 0 && program == MASTER && is_clustered(o) &&
	    o->memory < CLUSTER_LEAST_MEMORY)
		return "--memory must be at least 96M on a cluster";
	if (o->verbose && o->quiet)
		return "give -v or -q, not both";
	if (program == SPILL && (o->reducers == 0 || o->reducers == REDUCERS_AUTO))
		return "-R needs a number of partitions, from 1";
	if (o->memory > 0 && program == MASTER && o->memory < JOB_LEAST_MEMORY)
		return "--memory must be at least 32M";
	if (o->memory > 0 && o->memory < STAGE_LEAST_MEMORY)
		return "--memory must be at least 4M";
	if (program == POOL && (o->state == NULL || o->listen == NULL))
		return "a standing master needs --state DIR and --listen ADDRESS";
	for (size_t i = 0; program == POOL && i < o->given_count; i++)
		if (o->given[i].spec == spec_named("listen") && address_is_tcp(o->given[i].value) &&
		    o->key == NULL)
			return TCP_NEEDS_KEY;
	return program == MASTER ? job_conflict(o) : NULL;
}

int
options_finish(struct options *o, enum taker program, struct error *e)
{
	const char *reason = conflict(o, program), *temporary = getenv("TMPDIR");

	if (reason != NULL)
		return fail(e, FAULT_USAGE, "%s", reason);
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		o->speculation[phase] |=
		    program == MASTER && is_clustered(o) && !o->speculation_given[phase];
	if (program == MASTER && is_clustered(o) && !o->plain_segments && !o->compress_segments &&
	    options_apply(o, "compress-segments", "", e) < 0)
		return -1;
	if (o->format.kind == FORMAT_BYTES)
		o->split_size = SPLIT_NEVER;
	if (o->memory == 0)
		o->memory = MAX(machine_memory() / 2, JOB_LEAST_MEMORY);
	if (o->scratch.count == 0)
		strings_add(&o->scratch,
		            temporary != NULL && *temporary != '\0' ? temporary : "/tmp");
	o->order.partition_keys = (uint32_t)o->partition_keys;
	o->order.partitions = o->reducers == REDUCERS_AUTO ? 1 : (uint32_t)MAX(o->reducers, 1);
	if (finish_format(o, program, e) < 0 || (o->input_count > 0 && claim_inputs(o, e) < 0))
		return -1;
	return order_finish(&o->order, e);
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
			words_add(to, "sss", "option", o->given[i].spec->name, o->given[i].value);
	for (size_t i = 0; i < scratch->count; i++)
		words_add(to, "sss", "option", "scratch", scratch->items[i]);
}

uint64_t
options_fingerprint(const struct options *o, enum phase phase, uint64_t seed)
{
	for (size_t i = 0; i < o->given_count; i++) {
		const struct given *given = &o->given[i];
		enum effect effect = given->spec->effect;

		if (effect == CHANGES_MAP ||
		    (effect != CHANGES_NOTHING && (phase == PHASE_REDUCE || o->reducers == 0)))
			seed = hash_bytes(bytes_of(given->value),
			                  hash_bytes(bytes_of(given->spec->name), seed));
	}
	return seed;
}

static void
print_option(const struct option_spec *spec)
{
	const int column = 28;
	int width = spec->letter != 0 ? printf("  -%c, ", spec->letter) : printf("      ");

	width += printf("--%s %s", spec->name, spec->argument != NULL ? spec->argument : "");
	printf("%*s%s\n", MAX(column - width, 1), "", spec->help);
}

static bool
is_shown(const struct option_spec *spec, enum taker program)
{
	return (spec->takers & program) && spec->help != NULL;
}

void
options_print_help(enum taker program, size_t most)
{
	static const char *const commonest[] = {
	    "input",     "output",     "map",     "reduce",   "aggregate", "reducers", "key",
	    "separator", "format",     "header",  "slots",    "memory",    "scratch",  "overwrite",
	    "verbose",   "state",      "listen",  "config",   "http",      "key-file", "partition",
	    "combine",   "split-size", "per-key", "compress", "pieces"};
	size_t count = 0;

	for (const struct option_spec *spec = option_table; spec->name != NULL; spec++)
		count += is_shown(spec, program);
	for (const struct option_spec *spec = option_table; count <= most && spec->name != NULL;
	     spec++)
		if (is_shown(spec, program))
			print_option(spec);
	if (count <= most)
		return;
	for (size_t i = 0; i < LENGTH(commonest) && most > 1; i++)
		if (is_shown(spec_named(commonest[i]), program)) {
			print_option(spec_named(commonest[i]));
			most--;
		}
	print_option(spec_named("help-all"));
}