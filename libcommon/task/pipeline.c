#include "task/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/machine.h"
#include "os/shell.h"
#include "sort/budget.h"
#include "task/server.h"

/* What the process that guards an attempt has resident. */
#define GUARD_MEMORY (1 * MIB)

/* An attempt's memory, shared out. mr-map's is such that both stages take equally long lines. */
struct shares {
	uint64_t decode, map, sort;
};

static struct shares
share_out(const struct options *o, const struct assignment *a)
{
	const bool maps = o->mappers.count > 0 || o->reducers == 0, sorts = o->reducers > 0;
	uint64_t spare = MAX(a->memory, SLOT_LEAST_MEMORY) - GUARD_MEMORY -
	                 (uint64_t)(maps + sorts) * PROCESS_OVERHEAD -
	                 (a->key != NULL && a->memory >= CLUSTER_SLOT_MEMORY ? TLS_MEMORY : 0);
	struct shares s = {.decode = a->packed ? spare * 2 / 3 : 0};

	/* Few decoders need more than zstd --long does, and none more than its largest window. */
	s.decode = MIN(MIN(s.decode, MAX(spare / 3, 160 * MIB)), 2 * GIB + 64 * MIB);
	spare -= s.decode;
	s.map = !maps ? 0 : sorts ? spare / 5 : spare;
	s.sort = MAX(PROCESS_OVERHEAD + spare - s.map, STAGE_LEAST_MEMORY);
	s.map = MAX(PROCESS_OVERHEAD + s.map, STAGE_LEAST_MEMORY);
	return s;
}

uint64_t
slots_within(uint64_t wanted, uint64_t memory, bool in_cluster)
{
	/* A slot's processes and threads, with room for a pipeline; what the worker has open for
	 * it. */
	enum { SLOT_THREADS = 12, SLOT_DESCRIPTORS = 3, SPARE_THREADS = 4, SPARE_DESCRIPTORS = 32 };
	const uint64_t descriptors = machine_descriptors_most();
	uint64_t slots = wanted > 0 ? wanted : machine_cpus(), threads;

	slots = MIN(slots, (descriptors - MIN(descriptors, SPARE_DESCRIPTORS)) / SLOT_DESCRIPTORS);
	threads = machine_threads(slots * SLOT_THREADS + SPARE_THREADS);
	slots = (threads - MIN(threads, SPARE_THREADS)) / SLOT_THREADS;
	return MAX(MIN(slots, memory / (in_cluster ? CLUSTER_SLOT_MEMORY : SLOT_LEAST_MEMORY)), 1);
}

uint64_t
pipeline_sort_memory(const struct options *o, const struct assignment *a)
{
	return share_out(o, a).sort;
}

void
add_program(struct strings *argv, const char *program)
{
	strings_adopt(argv, sibling_path(program));
}

void
add_option(struct strings *argv, const char *option, const char *value)
{
	strings_add(argv, option);
	strings_add(argv, value);
}

void
add_number(struct strings *argv, const char *option, uint64_t n)
{
	strings_add(argv, option);
	strings_adopt(argv, format_string("%" PRIu64, n));
}

void
add_size(struct strings *argv, const char *option, uint64_t size)
{
	const bool large = size >= 64 * MIB;

	strings_add(argv, option);
	strings_adopt(argv, format_string("%" PRIu64 "%s", size / (large ? MIB : KIB),
	                                  large      ? "M"
	                                  : size > 0 ? "K"
	                                             : ""));
}

void
add_credentials(struct strings *argv, const struct options *o, const char *key, const char *token)
{
	add_option(argv, "--key-file", key);
	add_option(argv, "--token", token);
	strings_add(argv, "--worker-timeout");
	strings_adopt(argv, format_string("%g", o->worker_timeout));
}

static struct strings *
add_stage(struct pipeline *p, const struct options *o, const struct assignment *a, unsigned stage,
          uint64_t memory)
{
	struct strings *argv = &p->stages[p->count++];
	const bool skips = a->skipping && (stage & (READER | REDUCE));

	add_program(argv, stage & MAP ? "mr-map" : stage & SPILL ? "mr-spill" : "mr-reduce");
	options_hand_on(o, stage | (a->hides_settings ? UNSEEN : 0), argv);
	if (stage & READER) {
		add_option(argv, "--pieces", a->input);
		add_size(argv, "--decode-memory", share_out(o, a).decode);
		memory += share_out(o, a).decode;
	}
	if (a->key != NULL && (stage & (READER | REDUCE)))
		add_credentials(argv, o, a->key, a->token);
	if (a->directory != NULL)
		add_option(argv, "--directory", a->directory);
	if (skips)
		add_number(argv, "--skip-bad", o->skip_bad);
	if (skips || ((stage & READER) && o->skip_bad_files > 0)) {
		strings_add(argv, "--skipped");
		strings_adopt(argv, format_string("%s" SKIPPED_LIST, a->results));
	}
	if ((stage & WRITER) && results_must_last(o) && !a->unsynced)
		strings_add(argv, "--sync");
	if (stage & WRITER)
		p->output = a->output;
	add_size(argv, "-S", memory);
	for (size_t i = 0; i < o->scratch.count; i++)
		add_option(argv, "-T", o->scratch.items[(a->id.task + i) % o->scratch.count]);
	return argv;
}

static void
add_map_stages(struct pipeline *p, const struct options *o, const struct assignment *a)
{
	const struct shares shares = share_out(o, a);
	const bool mapped = o->mappers.count > 0;
	struct strings *argv;

	if (o->reducers == 0) {
		add_stage(p, o, a, MAP | READER | WRITER, shares.map);
		return;
	}
	if (mapped)
		strings_add(add_stage(p, o, a, MAP | READER, shares.map), "--direct");
	argv = add_stage(p, o, a, mapped ? SPILL : SPILL | READER, shares.sort);
	add_number(argv, "-R", a->partitions);
	add_option(argv, "-o", a->output);
}

static void
add_reduce_stage(struct pipeline *p, const struct options *o, const struct assignment *a,
                 bool fed_only)
{
	const char *reducer = o->reducer != NULL ? o->reducer : o->combiner;
	struct strings *argv;

	argv = add_stage(p, o, a, fed_only ? REDUCE : REDUCE | WRITER,
	                 MAX(a->memory, SLOT_LEAST_MEMORY) - GUARD_MEMORY);
	if (reducer != NULL && !fed_only) {
		add_option(argv, "-r", reducer);
		if (o->per_key)
			strings_add(argv, "--per-key");
		for (int status = 1; o->reducer == NULL && status < STATUS_COUNT; status++)
			if (o->rules.ok_status[AS_COMBINER][status]) {
				strings_add(argv, "--ok-status");
				strings_adopt(argv, format_string("reduce:%d", status));
			}
	}
	if (is_watched(o))
		strings_add(argv, "-v");
	add_number(argv, "-j", MAX(a->slots, 1));
	add_number(argv, "-p", first_partition(a));
	if (a->parts > 1)
		add_number(argv, "--parts", partition_count(a));
	if (a->key != NULL)
		strings_add(argv, "--fetch");
	if (a->key == NULL || fed_only)
		add_option(argv, "--segments-from", a->input);
}

struct pipeline
pipeline_for(const struct options *o, const struct assignment *a, bool fed_only)
{
	struct pipeline p = {0};

	if (a->id.phase == PHASE_REDUCE) {
		add_reduce_stage(&p, o, a, fed_only);
	} else if (!fed_only) {
		add_map_stages(&p, o, a);
	} else {
		add_program(&p.stages[p.count++], "mr-map");
		options_hand_on(o, READER, p.stages);
		add_option(p.stages, "--pieces", a->input);
		if (a->key != NULL)
			add_credentials(p.stages, o, a->key, a->token);
	}
	if (fed_only)
		p.output = a->output;
	return p;
}

void
pipeline_free(struct pipeline *p)
{
	for (size_t i = 0; i < p->count; i++)
		strings_free(&p->stages[i]);
}

void
print_arguments(const struct strings *argv, struct buffer *to)
{
	for (size_t i = 0; i < argv->count; i++) {
		if (i > 0)
			buffer_add_byte(to, ' ');
		shell_quote(to, argv->items[i]);
	}
}

void
pipeline_print(const struct pipeline *p, struct buffer *to)
{
	for (size_t i = 0; i < p->count; i++) {
		if (i > 0)
			buffer_add(to, bytes_of(" | "));
		print_arguments(&p->stages[i], to);
	}
	if (p->output != NULL) {
		buffer_add(to, bytes_of(" >"));
		shell_quote(to, p->output);
	}
}

pid_t
stage_start(const struct strings *argv, struct meter **m, int *output, struct error *e)
{
	return stage_start_limited(argv, 0, m, output, e);
}

pid_t
stage_start_limited(const struct strings *argv, uint32_t task_limit, struct meter **m, int *output,
                    struct error *e)
{
	struct strings settings = {0};
	int ends[2] = {-1, -1}, meter_fd;
	pid_t pid = -1;

	if ((*m = meter_create(&meter_fd, e)) == NULL)
		return -1;
	(*m)->task_limit = task_limit;
	meter_share(meter_fd, &settings);
	if (open_pipe(ends, e) == 0 &&
	    (pid = child_start(argv->items, (struct streams){-1, ends[1], -1}, &settings, e)) < 0)
		close_fd(&ends[0]);
	*output = ends[0];
	close_fd(&ends[1]);
	close(meter_fd);
	strings_free(&settings);
	return pid;
}

int
stage_await(pid_t pid, const struct meter *m, const char *name, struct error *e)
{
	const int status = child_wait(pid);

	if (status == 0)
		return 0;
	*e = m->failure;
	return m->failed ? -1 : fail(e, FAULT_SYSTEM, "%s %s", name, describe_ending(status).text);
}
