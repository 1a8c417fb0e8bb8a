#include "cli/option_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/tsv_line.h"

#define FIELD(type) ((type *)(void *)((char *)o + spec->field))
#define SETTER(name)                                                                               \
	static int name(struct options *o, const struct option_spec *spec, const char *value,      \
	                struct error *e)
/* Most setters need only some of their parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

SETTER(set_flag)
{
	*FIELD(bool) = true;
	return 0;
}

SETTER(set_text)
{
	*FIELD(const char *) = value;
	return *value != '\0' ? 0 : fail(e, FAULT_USAGE, "it cannot be empty");
}

SETTER(add_text)
{
	strings_add(FIELD(struct strings), value);
	return *value != '\0' ? 0 : fail(e, FAULT_USAGE, "it cannot be empty");
}

SETTER(set_number)
{
	uint64_t most = spec->most > 0 ? spec->most : UINT32_MAX;

	if (!parse_number(value, spec->least, most, FIELD(uint64_t)))
		return fail(e, FAULT_USAGE, "expected a whole number from %" PRIu64 " to %" PRIu64,
		            spec->least, most);
	return 0;
}

SETTER(set_size)
{
	static const char units[] = "KMGT";
	uint64_t *size = FIELD(uint64_t);
	const char *unit = NULL;
	unsigned shift = 0;

	if (!take_number(&value, size) ||
	    (*value != '\0' &&
	     (value[1] != '\0' || (unit = strchr(units, toupper((uint8_t)*value))) == NULL)))
		return fail(e, FAULT_USAGE,
		            "expected a number of bytes, or one that ends in K, M or G");
	if (unit != NULL)
		shift = 10 * (unsigned)(unit - units + 1);
	if (*size > (uint64_t)INT64_MAX >> shift)
		return fail(e, FAULT_USAGE, "that is too large");
	*size <<= shift;
	return *size >= spec->least
	           ? 0
	           : fail(e, FAULT_USAGE, "it must be at least %" PRIu64 " bytes", spec->least);
}

/* Seconds or a percentage, which may have decimals. */
SETTER(set_real)
{
	double most = spec->most > 0 ? (double)spec->most : 1e9;
	char *end;

	*FIELD(double) = strtod(value, &end);
	if (end == value || strcmp(end, spec->most == 100 && *end == '%' ? "%" : "") != 0 ||
	    !(*FIELD(double) >= 0 && *FIELD(double) <= most))
		return fail(e, FAULT_USAGE, "expected a number from 0 to %.0f", most);
	return 0;
}

/* The choices are in the option's argument, as in "a|b", and count from least. */
SETTER(set_choice)
{
	unsigned choice = (unsigned)spec->least;

	for (const char *at = spec->argument; *at != '\0'; choice++) {
		struct bytes name = {at, strcspn(at, "|")};

		if (bytes_equal(name, bytes_of(value))) {
			*FIELD(unsigned) = choice;
			return 0;
		}
		at += name.size + (at[name.size] == '|');
	}
	return fail(e, FAULT_USAGE, "expected %s", spec->argument);
}

SETTER(add_input)
{
	struct input_path input = {value, spec->letter != 'i', (uint32_t)o->mappers.count};

	APPEND(o->inputs, o->input_count, input);
	return 0;
}

SETTER(set_reducers)
{
	o->reducers = REDUCERS_AUTO;
	return strcmp(value, "auto") == 0 ? 0 : set_number(o, spec, value, e);
}

SETTER(set_split_size)
{
	o->split_size = SPLIT_NEVER;
	return strcmp(value, "none") == 0 ? 0 : set_size(o, spec, value, e);
}

SETTER(set_separator)
{
	o->has_separator = true;
	return sort_spec_set_separator(&o->spec, value, e);
}

SETTER(add_key)
{
	return sort_spec_add_key(&o->spec, value, e);
}

SETTER(add_aggregates)
{
	return sort_spec_add_aggregates(&o->spec, value, e);
}

SETTER(set_record_separator)
{
	char *copy = copy_string(value);
	struct tsv_line escaped = tsv_line_of(copy);

	for (o->record_separator.size = 0; escaped.rest != NULL;) {
		buffer_add(&o->record_separator, tsv_take_bytes(&escaped));
		buffer_add(&o->record_separator, bytes_of(escaped.rest != NULL ? "\t" : ""));
	}
	free(copy);
	if (escaped.bad || o->record_separator.size == 0)
		return fail(e, FAULT_USAGE,
		            "expected some bytes; the escapes are \\n, \\r, \\t, \\0 and \\\\");
	return 0;
}

/* A role holds for the statuses after it. */
SETTER(add_ok_statuses)
{
	static const char *const roles[COMMAND_ROLES] = {"map:", "combine:", "reduce:"};
	bool *is_ok = o->rules.ok_status[AS_MAPPER];

	do {
		uint64_t status;

		for (size_t i = 0; i < LENGTH(roles); i++)
			if (strncmp(value, roles[i], strlen(roles[i])) == 0) {
				is_ok = o->rules.ok_status[i];
				value += strlen(roles[i]);
				break;
			}
		if (!take_number(&value, &status) || status >= STATUS_COUNT ||
		    (*value != ',' && *value != '\0'))
			return fail(e, FAULT_USAGE,
			            "expected statuses from 0 to 255, with commas between them, "
			            "perhaps after map:, combine: or reduce:");
		is_ok[status] = true;
	} while (*value++ == ',');
	return 0;
}

SETTER(add_setting)
{
	strings_add(&o->rules.settings, value);
	return value[0] != '=' && strchr(value, '=') != NULL
	           ? 0
	           : fail(e, FAULT_USAGE, "expected NAME=VALUE");
}

SETTER(add_hosts)
{
	for (size_t size; *value != '\0' || o->ssh.count == 0;
	     value += size + (value[size] == ',')) {
		if ((size = strcspn(value, ",")) == 0)
			return fail(e, FAULT_USAGE, "expected hosts, with commas between them");
		strings_adopt(&o->ssh, format_string("%.*s", (int)size, value));
	}
	return 0;
}

SETTER(set_attempts)
{
	int result = set_number(o, spec, value, e);

	o->attempts[PHASE_REDUCE] = o->attempts[PHASE_MAP];
	return result;
}

SETTER(set_max_failed)
{
	int result = set_real(o, spec, value, e);

	o->max_failed[PHASE_REDUCE] = o->max_failed[PHASE_MAP];
	return result;
}

/* The option's name says for which phases, and whether on or off. */
SETTER(set_speculation)
{
	bool on = strncmp(spec->name, "no-", 3) != 0;

	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		if (strstr(spec->name, phase == PHASE_MAP ? "reduce" : "map") == NULL) {
			o->speculation[phase] = on;
			o->speculation_given[phase] = true;
		}
	return 0;
}

#define AT(member) offsetof(struct options, member)

enum {
	ALL = SPLIT | MAP | SPILL | MERGE | REDUCE | CAT | WORKER | MASTER | JOB | FETCH | SERVE |
	      POOL,
	ASKS = MAP | SPILL | REDUCE | FETCH | SERVE,
	READS = SPLIT | MAP | SPILL | MASTER,
	SORTS = SPILL | MERGE | REDUCE | MASTER,
	RUNS = MAP | SORTS,
	WRITES = MAP | REDUCE | MASTER,
	STAGES = MAP | SPILL | REDUCE,
};

/* clang-format off */
const struct option_spec option_table[] = {
/*	name, letter, argument, setter, field; takers, handed to, effect; help, range */
	{"input", 'i', "PATH", add_input, 0, SPLIT | MASTER, SPLIT, CHANGES_NOTHING,
	 "a file, directory or pattern to read; repeatable"},
	{"output", 'o', "PATH", set_text, AT(output), SPILL | MERGE | FETCH | MASTER, 0, CHANGES_NOTHING,
	 "where to write, instead of standard output"},
	{"map", 'm', "CMD", add_text, AT(mappers), SPLIT | MAP | MASTER, SPLIT | MAP, CHANGES_MAP,
	 "the mapper; of several, each maps the -i before it"},
	{"combine", 'c', "CMD", set_text, AT(combiner), SORTS, SPILL, CHANGES_MAP,
	 "shrinks sorted map output; reduces if no -r does"},
	{"reduce", 'r', "CMD", set_text, AT(reducer), REDUCE | MASTER, 0, CHANGES_REDUCE,
	 "the reducer, fed each partition's sorted lines"},
	{"aggregate", 'a', "LIST", add_aggregates, 0, SORTS, SPILL, CHANGES_MAP,
	 "count, sum:F, min:F, max:F, mean:F and more"},
	{"reducers", 'R', "N|auto", set_reducers, AT(reducers), SPILL | MASTER, 0, CHANGES_PARTS,
	 "how many partitions (1); 0 for no sort", 0, MAX_PARTITIONS},
	{"partition", 'p', "N", set_number, AT(partition), MERGE | REDUCE | CAT | FETCH, 0, CHANGES_NOTHING,
	 "read only this partition, counted from 0", 0, MAX_PARTITIONS},
	{"parts", 0, "N", set_number, AT(parts), REDUCE, 0, CHANGES_NOTHING,
	 "write N partitions, from -p on, to part files", 1, MAX_PARTITIONS},
	{"separator", 't', "SEP", set_separator, 0, SPLIT | RUNS, SPLIT | READER | SPILL, CHANGES_MAP,
	 "the byte between fields (tab)"},
	{"key", 'k', "KEYDEF", add_key, 0, RUNS, SPILL, CHANGES_MAP,
	 "as sort -k (1,1), or a column's name; repeatable"},
	{"partition-keys", 0, "N", set_number, AT(partition_keys), MAP | SPILL | MASTER, SPILL, CHANGES_MAP,
	 "how many of the -k make one key; the rest only sort (1)", 1, MAX_KEYS},
	{"partitioner", 0, "hash|range|field", set_choice, AT(spec.partitioner), SPILL | MASTER, SPILL, CHANGES_MAP,
	 "how keys are shared among partitions (hash)"},
	{"per-key", 0, NULL, set_flag, AT(per_key), REDUCE | MASTER, 0, CHANGES_REDUCE,
	 "run the reducer once for each key, named in MR_KEY"},
	{"per-file", 0, NULL, set_flag, AT(per_file), MAP | MASTER, MAP, CHANGES_MAP,
	 "a mapper process sees one file, named in MR_INPUT_FILE"},
	{"ok-status", 0, "[ROLE:]LIST", add_ok_statuses, 0, RUNS, STAGES, CHANGES_MAP,
	 "statuses of mappers, or of ROLE, that are no failure"},
	{"env", 0, "NAME=VALUE", add_setting, 0, RUNS, STAGES, CHANGES_MAP,
	 "set a variable for commands; repeatable"},
	{"file", 0, "PATH[#NAME]", add_text, AT(files), MASTER, 0, CHANGES_MAP,
	 "run commands in a directory that holds a copy; repeatable"},
	{"archive", 0, "PATH[#NAME]", add_text, AT(archives), MASTER, 0, CHANGES_MAP,
	 "the same for a tar or zip archive, unpacked"},
	{"reporter-prefix", 0, "TEXT", set_text, AT(reporter_prefix), MASTER, 0, CHANGES_NOTHING,
	 "what starts counter and status lines (reporter:)"},

	{"files-from", 0, "FILE", add_input, 0, SPLIT | MASTER, SPLIT, CHANGES_NOTHING,
	 "read inputs' names from FILE, as lines or ended by NUL"},
	{"format", 0, "lines|csv|fasta|fastq|bytes", set_choice, AT(format.kind), READS, SPLIT | READER, CHANGES_MAP,
	 "what an input record is (lines)"},
	{"header", 0, "drop|repeat", set_choice, AT(format.header), READS, SPLIT | READER, CHANGES_MAP,
	 "drop each file's header, or give it to each mapper", HEADER_DROP},
	{"skip-lines", 0, "N", set_number, AT(format.skip_lines), READS, SPLIT | READER, CHANGES_MAP,
	 "pass over the first N lines of each file"},
	{"zero-terminated", 'z', NULL, set_flag, AT(zero), SPLIT | RUNS, SPLIT | READER | SPILL, CHANGES_MAP,
	 "records end in NUL, in every stage"},
	{"record-separator", 0, "STRING", set_record_separator, 0, READS, SPLIT | READER, CHANGES_MAP,
	 "input records end in STRING"},
	{"encoding", 0, "NAME", set_text, AT(format.encoding), READS, SPLIT | READER, CHANGES_MAP,
	 "convert input from this encoding to UTF-8"},
	{"raw", 0, NULL, set_flag, AT(format.raw), READS, SPLIT | READER, CHANGES_MAP,
	 "keep input bytes: CRLF, a BOM, and compressed data"},
	{"lone-cr", 0, NULL, set_flag, AT(format.lone_cr), READS, SPLIT | READER, CHANGES_MAP,
	 "a CR ends a line even with no LF after it"},
	{"split-size", 's', "SIZE|none", set_split_size, AT(split_size), SPLIT | MASTER, SPLIT, CHANGES_PARTS,
	 "input for each map task (from the input's size)", 1},
	{"split-records", 0, "N", set_number, AT(split_records), SPLIT | MASTER, SPLIT, CHANGES_PARTS,
	 "records for each map task", 1},
	{"compress", 0, "zstd|gzip", set_choice, AT(compression), WRITES, WRITER, CHANGES_OUTPUT,
	 "compress the output", COMPRESS_ZSTD},
	{"output-by-key", 0, NULL, set_flag, AT(by_key), WRITES, WRITER, CHANGES_OUTPUT,
	 "write a file for each key"},
	{"no-empty-parts", 0, NULL, set_flag, AT(no_empty_parts), MASTER, 0, CHANGES_PARTS,
	 "leave out parts of no bytes"},

	{"slots", 'j', "N", set_number, AT(slots), REDUCE | WORKER | MASTER | POOL, WORKER, CHANGES_NOTHING,
	 "how many CPUs to keep busy (all)", 0, 4096},
	{"map-slots", 0, "N", set_number, AT(phase_slots[PHASE_MAP]), WORKER | MASTER, 0, CHANGES_NOTHING,
	 "the most maps at once on a machine", 1, 4096},
	{"reduce-slots", 0, "N", set_number, AT(phase_slots[PHASE_REDUCE]), WORKER | MASTER, 0, CHANGES_NOTHING,
	 "the most reducers at once on a machine", 1, 4096},
	{"memory", 'S', "SIZE", set_size, AT(memory), SPLIT | RUNS | CAT | WORKER | FETCH | SERVE | POOL, WORKER, CHANGES_NOTHING,
	 "memory for mr's own processes (half the machine's)", 1},
	{"scratch", 'T', "DIR", add_text, AT(scratch), SPLIT | RUNS | CAT | WORKER | FETCH | POOL, WORKER, CHANGES_NOTHING,
	 "where scratch files go (TMPDIR); repeatable"},
	{"merge-factor", 0, "N", set_number, AT(merge_factor), SORTS, SPILL | REDUCE, CHANGES_NOTHING,
	 "the most runs that one merge reads (512)", 2, 1000000},
	{"sort-buffer", 0, "SIZE", set_size, AT(sort_buffer), SPILL | MERGE | MASTER, SPILL, CHANGES_NOTHING,
	 "spill after this much, though memory allows more", 4096},
	{"compress-segments", 0, NULL, set_flag, AT(compress_segments), SORTS | FETCH, SPILL | REDUCE, CHANGES_NOTHING,
	 "compress intermediate data, as a cluster does"},
	{"no-compress-segments", 0, NULL, set_flag, AT(plain_segments), MASTER},

	{"slurm", 0, NULL, set_flag, AT(slurm), MASTER, 0, CHANGES_NOTHING,
	 "run on this Slurm allocation's nodes, or ask for some"},
	{"nodes", 0, "N", set_number, AT(nodes), MASTER, 0, CHANGES_NOTHING,
	 "how many nodes to ask Slurm for (1)", 1, 100000},
	{"slurm-option", 0, "WORD", add_text, AT(slurm_options), MASTER, 0, CHANGES_NOTHING,
	 "pass a word to salloc; repeatable"},
	{"ssh", 0, "HOST,...", add_hosts, 0, MASTER, 0, CHANGES_NOTHING,
	 "run on these machines, through ssh"},
	{"ssh-option", 0, "WORD", add_text, AT(ssh_options), MASTER, 0, CHANGES_NOTHING,
	 "pass a word to ssh; repeatable"},
	{"listen", 0, "ADDRESS", set_text, AT(listen), MASTER | SERVE | POOL, 0, CHANGES_NOTHING,
	 "take connections there, with --key-file FILE"},
	{"key-file", 0, "FILE", set_text, AT(key), ASKS | WORKER | MASTER | JOB | POOL, 0, CHANGES_NOTHING,
	 "the key that all machines share"},
	{"token", 0, "TEXT", set_text, AT(token), ASKS, 0, CHANGES_NOTHING,
	 "what names the job in each request (-)"},
	{"shuffle-port", 0, "N", set_number, AT(shuffle_port), WORKER | MASTER, WORKER, CHANGES_NOTHING,
	 "the port on which data is served (any)", 0, UINT16_MAX},
	{"racks", 0, "FILE", set_text, AT(racks), MASTER | POOL, 0, CHANGES_NOTHING,
	 "lines of a host and its rack"},
	{"slow-start", 0, "PERCENT", set_real, AT(slow_start), MASTER, 0, CHANGES_NOTHING,
	 "reducers may start to copy once so many maps are done (5)", 0, 100},
	{"cache-size", 0, "SIZE", set_size, AT(cache_size), WORKER | MASTER, WORKER, CHANGES_NOTHING,
	 "how much to keep of shipped files (4G)"},
	{"name", 0, "NAME", set_text, AT(name), WORKER | MASTER, 0, CHANGES_NOTHING,
	 "what a worker's machine, or a job, is called"},
	{"wait", 0, "SECONDS", set_real, AT(wait), WORKER, 0, CHANGES_NOTHING,
	 "how long to try to reach the master (600)"},
	{"once", 0, NULL, set_flag, AT(once), WORKER, 0, CHANGES_NOTHING,
	 "exit if the connection is lost"},

	{"serve", 0, NULL, set_flag, AT(serve), MASTER | POOL, 0, CHANGES_NOTHING,
	 "be a standing master for many jobs"},
	{"state", 0, "DIR", set_text, AT(state), POOL, 0, CHANGES_NOTHING,
	 "where the queue and the history are kept"},
	{"config", 0, "FILE", set_text, AT(config), POOL, 0, CHANGES_NOTHING,
	 "the policy and the users' keys; read again on SIGHUP"},
	{"master", 0, "ADDRESS,...", set_text, AT(master), MASTER | JOB, 0, CHANGES_NOTHING,
	 "the standing master to use"},
	{"priority", 0, PRIORITIES, set_choice, AT(priority), MASTER, 0, CHANGES_NOTHING,
	 "a submitted job's place in its queue (normal)"},
	{"pool", 0, "NAME", set_text, AT(pool), MASTER, 0, CHANGES_NOTHING,
	 "its pool, under the fair policy (the user's name)"},
	{"queue", 0, "NAME", set_text, AT(queue), MASTER, 0, CHANGES_NOTHING,
	 "its queue, under the capacity policy (default)"},
	{"allow-view", 0, "USER,...", set_text, AT(viewers), MASTER, 0, CHANGES_NOTHING,
	 "who else may see its logs, counters and output; * for all"},
	{"allow-control", 0, "USER,...", set_text, AT(controllers), MASTER, 0, CHANGES_NOTHING,
	 "who else may kill it or change its priority"},
	{"http", 0, "ADDRESS", set_text, AT(http), MASTER | POOL | JOB, 0, CHANGES_NOTHING,
	 "serve a status page on this port of loopback"},
	{"report", 0, "FILE", set_text, AT(report), MASTER, 0, CHANGES_NOTHING,
	 "write the job's page to FILE when it ends"},
	{"submit", 0, NULL, set_flag, AT(submit), MASTER},
	{"tenant", 0, "DIR", set_text, AT(tenant), MASTER},
	{"snapshot", 0, "DIGEST", set_text, AT(snapshot), MASTER},
	{"standing", 0, "STATE", set_text, AT(standing), JOB},
	{"node", 0, "N", set_number, AT(node), WORKER},

	{"attempts", 0, "N", set_attempts, AT(attempts[PHASE_MAP]), MASTER, 0, CHANGES_NOTHING,
	 "how often a task may fail (4)", 1, 1000},
	{"map-attempts", 0, "N", set_number, AT(attempts[PHASE_MAP]), MASTER, 0, CHANGES_NOTHING,
	 NULL, 1, 1000},
	{"reduce-attempts", 0, "N", set_number, AT(attempts[PHASE_REDUCE]), MASTER, 0, CHANGES_NOTHING,
	 NULL, 1, 1000},
	{"timeout", 0, "SECONDS", set_real, AT(timeout), RUNS, STAGES, CHANGES_NOTHING,
	 "fail an attempt after so long without progress (600); 0: never"},
	{"worker-timeout", 0, "SECONDS", set_real, AT(worker_timeout), ASKS | MASTER | POOL, 0, CHANGES_NOTHING,
	 "give up on a silent machine (30); 0: never"},
	{"speculation", 0, NULL, set_speculation, 0, MASTER, 0, CHANGES_NOTHING,
	 "back up stragglers on idle slots"},
	{"no-speculation", 0, NULL, set_speculation, 0, MASTER},
	{"map-speculation", 0, NULL, set_speculation, 0, MASTER},
	{"no-map-speculation", 0, NULL, set_speculation, 0, MASTER},
	{"reduce-speculation", 0, NULL, set_speculation, 0, MASTER},
	{"no-reduce-speculation", 0, NULL, set_speculation, 0, MASTER},
	{"skip-bad", 0, "N", set_number, AT(skip_bad), STAGES | MASTER, 0, CHANGES_NOTHING,
	 "leave out up to N records or keys that make a command fail"},
	{"skip-bad-in", 0, "map|reduce", set_choice, AT(skip_bad_in), MASTER},
	{"skip-bad-files", 0, "N", set_number, AT(skip_bad_files), READS, SPLIT | READER, CHANGES_NOTHING,
	 "leave out up to N damaged files"},
	{"max-failed", 0, "PERCENT", set_max_failed, AT(max_failed[PHASE_MAP]), MASTER, 0, CHANGES_NOTHING,
	 "leave out up to this share of tasks that keep failing", 0, 100},
	{"max-failed-maps", 0, "PERCENT", set_real, AT(max_failed[PHASE_MAP]), MASTER, 0, CHANGES_NOTHING,
	 NULL, 0, 100},
	{"max-failed-reduces", 0, "PERCENT", set_real, AT(max_failed[PHASE_REDUCE]), MASTER, 0, CHANGES_NOTHING,
	 NULL, 0, 100},
	{"task-memory", 0, "SIZE", set_size, AT(rules.memory_limit), RUNS, STAGES, CHANGES_NOTHING,
	 "limit the memory of each process of a command", 1 << 20},
	{"task-cpu", 0, "SECONDS", set_number, AT(rules.cpu_limit), RUNS, STAGES, CHANGES_NOTHING,
	 "limit the CPU time of each process of a command", 1},

	{"overwrite", 0, NULL, set_flag, AT(overwrite), MASTER, 0, CHANGES_NOTHING,
	 "swap the new output for an earlier job's"},
	{"resume", 0, NULL, set_flag, AT(resume), MASTER, 0, CHANGES_NOTHING,
	 "go on from an unfinished run, and keep this one's work if it fails"},
	{"update", 0, NULL, set_flag, AT(update), MASTER, 0, CHANGES_NOTHING,
	 "do nothing if the output is current; else --overwrite --resume"},
	{"reuse", 0, "DIR", set_text, AT(reuse), MASTER, 0, CHANGES_NOTHING,
	 "keep map output in DIR, and map only what is new"},
	{"notify", 0, "CMD", set_text, AT(notify), MASTER, 0, CHANGES_NOTHING,
	 "run CMD when the job ends"},
	{"counters", 0, "FILE", set_text, AT(counters), MASTER, 0, CHANGES_NOTHING,
	 "write the counters to FILE when all tasks have finished"},
	{"keep", 0, NULL, set_flag, AT(keep), MASTER, 0, CHANGES_NOTHING,
	 "keep the job's directory, for mr-job"},
	{"debug-script", 0, "CMD", set_text, AT(debug_script), MASTER, 0, CHANGES_NOTHING,
	 "run CMD after each failed attempt"},
	{"wrap", 0, "CMD", set_text, AT(wrap), MASTER | JOB, 0, CHANGES_NOTHING,
	 "run attempts under CMD, such as a profiler"},
	{"wrap-only", 0, "PATTERN", add_text, AT(wrap_only), MASTER, 0, CHANGES_NOTHING,
	 "wrap only the tasks or attempts whose names match; repeatable"},
	{"dry-run", 0, NULL, set_flag, AT(dry_run), MASTER, 0, CHANGES_NOTHING,
	 "print the stages as a script, and run nothing"},
	{"verify", 0, NULL, set_flag, AT(verify), MASTER, 0, CHANGES_NOTHING,
	 "check on a sample that cuts and combiner do not matter"},

	{"spool", 0, "DIR", add_text, AT(spool), SPLIT, 0, CHANGES_NOTHING,
	 "copy pipes, and unpack large files, into pieces in DIR"},
	{"own-file", 0, "FILE", add_text, AT(own_files), SPLIT | MASTER, 0, CHANGES_NOTHING,
	 "the job writes FILE, so it is no input; repeatable"},
	{"most-tasks", 0, "N", set_number, AT(most_tasks), SPLIT, 0, CHANGES_NOTHING,
	 "fail if the input makes more than N tasks", 1},
	{"even", 0, "N", set_number, AT(even), SPLIT, 0, CHANGES_NOTHING,
	 "make equal tasks for N slots; -s is then a cap", 1},
	{"alone", 0, NULL, set_flag, AT(alone), SPLIT, 0, CHANGES_NOTHING,
	 "cut each file as if there were no other"},
	{"fingerprint", 0, NULL, set_flag, AT(fingerprint), SPLIT, 0, CHANGES_NOTHING,
	 "print only a hash that changes whenever the inputs do"},
	{"spare", 0, "DIR", set_text, AT(spare), SPLIT, 0, CHANGES_NOTHING,
	 "fail if an input lies in DIR"},
	{"host", 0, "HOST", set_text, AT(host), SPLIT, 0, CHANGES_NOTHING,
	 "this machine is HOST, and the inputs are HOST:PATH"},
	{"first-input", 0, "N", set_number, AT(first_input), SPLIT, 0, CHANGES_NOTHING,
	 "pass over the inputs before this one, counted from 0"},
	{"input-end", 0, "N", set_number, AT(input_end), SPLIT, 0, CHANGES_NOTHING,
	 "and those from this one on"},
	{"first-task", 0, "N", set_number, AT(first_task), SPLIT, 0, CHANGES_NOTHING,
	 "number the tasks from N"},
	{"fetch", 0, NULL, set_flag, AT(fetch), REDUCE, 0, CHANGES_NOTHING,
	 "copy the segments first, as mr-fetch does"},
	{"pieces", 0, "FILE", set_text, AT(pieces), SPLIT | MAP | SPILL | MASTER, SPLIT, CHANGES_NOTHING,
	 "read the pieces that FILE lists; - is standard input"},
	{"segments-from", 0, "FILE", set_text, AT(segments_from), MERGE | REDUCE, 0, CHANGES_NOTHING,
	 "read the segments that FILE lists"},
	{"decode-memory", 0, "SIZE", set_size, AT(decode_memory), MAP | SPILL, 0, CHANGES_NOTHING,
	 "the part of --memory for decompression (half)"},
	{"direct", 0, NULL, set_flag, AT(direct), MAP, 0, CHANGES_NOTHING,
	 "let a task's only mapper write straight to standard output"},
	{"directory", 0, "DIR", set_text, AT(rules.directory), STAGES, 0, CHANGES_NOTHING,
	 "run commands in DIR"},
	{"sync", 0, NULL, set_flag, AT(sync), MAP | REDUCE, 0, CHANGES_NOTHING,
	 "sync the output to disk"},
	{"skipped", 0, "FILE", set_text, AT(skipped), STAGES, 0, CHANGES_NOTHING,
	 "list what is left out in FILE, not on standard error"},
	{"check", 0, NULL, set_flag, AT(check), CAT, 0, CHANGES_NOTHING,
	 "check every byte, and print nothing if all is sound"},
	{"index", 0, NULL, set_flag, AT(index), CAT, 0, CHANGES_NOTHING,
	 "print the layout instead of the lines"},
	{"json", 0, NULL, set_flag, AT(json), JOB, 0, CHANGES_NOTHING,
	 "print JSON"},
	{"print", 0, NULL, set_flag, AT(print), JOB, 0, CHANGES_NOTHING,
	 "rerun: print the pipeline instead of running it"},
	{"save-input", 0, "FILE", set_text, AT(save_input), JOB, 0, CHANGES_NOTHING,
	 "rerun: save what the command was fed instead"},

	{"verbose", 'v', NULL, set_flag, AT(verbose), RUNS, REDUCE, CHANGES_NOTHING,
	 "print counters at the end"},
	{"quiet", 'q', NULL, set_flag, AT(quiet), MASTER, 0, CHANGES_NOTHING,
	 "no progress bar, and no standard error from commands that succeed"},
	{"help", 'h', NULL, set_flag, AT(help), ALL, 0, CHANGES_NOTHING, "print this"},
	{"help-all", 0, NULL, set_flag, AT(help_all), ALL, 0, CHANGES_NOTHING,
	 "list every option"},
	{"version", 0, NULL, set_flag, AT(version), ALL, 0, CHANGES_NOTHING, "print the version"},
	{NULL},
};
/* clang-format on */

const struct option_spec *
spec_named(const char *name)
{
	const struct option_spec *spec = option_table;

	while (spec->name != NULL && strcmp(spec->name, name) != 0)
		spec++;
	return spec;
}
