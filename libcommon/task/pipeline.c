#include "task/pipeline.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/shell.h"

static struct stage_memory
memory_of(const struct plan *plan, const struct assignment *a)
{
	return stage_memory(plan, a->memory, a->packed, a->key != NULL);
}

void
add_program(struct strings *argv, const char *program)
{
	strings_adopt(argv, sibling_path(program));
}

void
add_option(struct strings *argv, const char *option, const char *value)
{
	STRINGS_ADD(argv, option, value);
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
add_credentials(struct strings *argv, const struct plan *plan, const char *key, const char *token)
{
	add_option(argv, "--key-file", key);
	add_option(argv, "--token", token);
	strings_add(argv, "--worker-timeout");
	strings_adopt(argv, format_string("%g", plan->faults.worker_timeout));
}

struct strings
scratch_for(const struct plan *plan, struct attempt_id id)
{
	const struct strings *all = &plan->resources.scratch;
	struct strings turned = {0};

	for (size_t i = 0; i < all->count; i++)
		strings_add(&turned, all->items[(id.task + i) % all->count]);
	return turned;
}

static struct strings *
add_stage(struct pipeline *p, const struct plan *plan, const struct assignment *a, unsigned stage,
          uint64_t memory)
{
	struct strings *argv = &p->stages[p->count++];
	struct strings scratch = scratch_for(plan, a->id);
	const bool skips = a->skipping && (stage & (READER | REDUCE));

	add_program(argv, stage & MAP ? "mr-map" : stage & SPILL ? "mr-spill" : "mr-reduce");
	plan_arguments(plan, stage, argv);
	if (stage & READER) {
		add_option(argv, "--pieces", a->input);
		add_size(argv, "--decode-memory", memory_of(plan, a).decode);
		memory += memory_of(plan, a).decode;
	}
	if (a->key != NULL && (stage & (READER | REDUCE)))
		add_credentials(argv, plan, a->key, a->token);
	if (a->directory != NULL)
		add_option(argv, "--directory", a->directory);
	if (skips)
		add_number(argv, "--skip-bad", plan->faults.skip_bad);
	if (skips || ((stage & READER) && plan->faults.skip_bad_files > 0))
		add_option(argv, "--skipped", PATH("%s" SKIPPED_LIST, a->results));
	if ((stage & WRITER) && results_must_last(plan) && !a->unsynced)
		strings_add(argv, "--sync");
	if (stage & WRITER)
		p->output = a->output;
	add_size(argv, "-S", memory);
	for (size_t i = 0; i < scratch.count; i++)
		add_option(argv, "-T", scratch.items[i]);
	strings_free(&scratch);
	return argv;
}

static void
add_map_stages(struct pipeline *p, const struct plan *plan, const struct assignment *a)
{
	const struct stage_memory shares = memory_of(plan, a);
	const bool mapped = plan->commands.mappers.count > 0;
	struct strings *argv;

	if (plan->reducers == 0) {
		add_stage(p, plan, a, MAP | READER | WRITER, shares.map);
		return;
	}
	if (mapped)
		strings_add(add_stage(p, plan, a, MAP | READER, shares.map), "--direct");
	argv = add_stage(p, plan, a, mapped ? SPILL : SPILL | READER, shares.sort);
	add_number(argv, "-R", a->partitions);
	add_option(argv, "-o", a->output);
}

static void
add_reduce_stage(struct pipeline *p, const struct plan *plan, const struct assignment *a,
                 bool fed_only)
{
	const char *reducer =
	    plan->commands.reducer != NULL ? plan->commands.reducer : plan->commands.combiner;
	struct strings *argv;

	argv =
	    add_stage(p, plan, a, fed_only ? REDUCE : REDUCE | WRITER, memory_of(plan, a).reduce);
	if (reducer != NULL && !fed_only) {
		add_option(argv, "-r", reducer);
		if (plan->commands.per_key)
			strings_add(argv, "--per-key");
		for (int status = 1; plan->commands.reducer == NULL && status < STATUS_COUNT;
		     status++)
			if (plan->commands.rules.ok_status[AS_COMBINER][status]) {
				strings_add(argv, "--ok-status");
				strings_adopt(argv, format_string("reduce:%d", status));
			}
	}
	if (a->counts_keys)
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
pipeline_for(const struct plan *plan, const struct assignment *a, bool fed_only)
{
	struct pipeline p = {0};

	if (a->id.phase == PHASE_REDUCE) {
		add_reduce_stage(&p, plan, a, fed_only);
	} else if (!fed_only) {
		add_map_stages(&p, plan, a);
	} else {
		add_program(&p.stages[p.count++], "mr-map");
		plan_arguments(plan, READER, p.stages);
		add_option(p.stages, "--pieces", a->input);
		if (a->key != NULL)
			add_credentials(p.stages, plan, a->key, a->token);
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

void
print_settings(const struct plan *plan, struct buffer *to)
{
	const struct strings *settings = &plan->commands.rules.settings;

	for (size_t i = 0; i < settings->count; i++) {
		char *name = format_string("%.*s", (int)strcspn(settings->items[i], "="),
		                           settings->items[i]);

		buffer_printf(to, "export " SETTING_VARIABLE "%zu=", i);
		shell_quote(to, name);
		for (char *c = name; *c != '\0'; c++)
			*c = isalnum((uint8_t)*c) ? *c : '_';
		buffer_printf(to, "=\"${MR_ENV_%s?set it to the value that --env had}\"\n", name);
		free(name);
	}
}

pid_t
stage_start(const struct strings *argv, uint32_t task_limit, struct task_stats **stats, int *output,
            struct error *e)
{
	struct strings settings = {0};
	int ends[2] = {-1, -1}, stats_fd;
	pid_t pid = -1;

	if ((*stats = task_stats_create(&stats_fd, e)) == NULL)
		return -1;
	(*stats)->task_limit = task_limit;
	task_stats_share(stats_fd, &settings);
	if (open_pipe(ends, e) == 0 &&
	    (pid = child_start(argv->items, (struct streams){-1, ends[1], -1}, &settings, e)) < 0)
		close_fd(&ends[0]);
	*output = ends[0];
	close_fd(&ends[1]);
	close(stats_fd);
	strings_free(&settings);
	return pid;
}

int
stage_await(pid_t pid, const struct task_stats *stats, const char *name, struct error *e)
{
	const int status = child_wait(pid);

	if (status == 0)
		return 0;
	*e = stats->failure;
	return stats->failed ? -1
	                     : fail(e, FAULT_SYSTEM, "%s %s", name, describe_ending(status).text);
}
