#include "dry_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/shell.h"
#include "output/output.h"
#include "plan/sizing.h"
#include "splitter.h"
#include "task/pipeline.h"

/* In an argument, these stand for the script's variables, whose names have four letters. */
#define VARIABLE "\001variable\001"
#define WORK VARIABLE "work"
#define TASK VARIABLE "task"

static void
print_quoted(const char *before, struct bytes text)
{
	char *copy = format_string("%.*s", (int)text.size, text.data);
	struct buffer quoted = {0};

	shell_quote(&quoted, copy);
	printf("%s%s", before, buffer_string(&quoted));
	buffer_free(&quoted);
	free(copy);
}

static void
print_word(const char *before, const char *word)
{
	const char *rest = word;

	fputs(before, stdout);
	for (const char *at; (at = strstr(rest, VARIABLE)) != NULL; rest = at + strlen(WORK)) {
		if (at > rest)
			print_quoted("", bytes_between(rest, at));
		printf("\"$%.4s\"", at + strlen(VARIABLE));
	}
	if (*rest != '\0' || rest == word)
		print_quoted("", bytes_of(rest));
}

static void
print_command(const char *before, const struct strings *argv)
{
	for (size_t i = 0; i < argv->count; i++)
		print_word(i == 0 ? before : " ", argv->items[i]);
}

/* A reducer's pipeline is for partition 0, and the script's is for each in turn. */
static void
vary_partition(struct strings *argv)
{
	size_t i = argv->count - 1;

	while (strcmp(argv->items[i - 1], "-p") != 0)
		i--;
	free(argv->items[i]);
	argv->items[i] = copy_string(TASK);
}

static void
print_attempt(const struct plan *plan, enum phase phase, const char *input)
{
	const bool is_last = phase == PHASE_REDUCE || plan->reducers == 0;
	char *part = plan->output.path != NULL && !plan->output.by_key
	                 ? format_string("%s/part-" TASK "%s",
	                                 has_output_directory(plan) ? plan->output.path : WORK,
	                                 compression_ending(plan->output.compression))
	                 : NULL;
	const struct assignment a = {
	    {phase},        .memory = attempts_memory(plan, false) / job_slots(plan),
	    .slots = 1,     .partitions = plan->spec.partitions,
	    .packed = true, .skipping = plan->faults.skip_bad > 0,
	    .input = input, .output = is_last ? part : WORK "/" TASK ".segment",
	    .results = WORK};
	struct pipeline p = pipeline_for(plan, &a, false);

	if (phase == PHASE_REDUCE)
		vary_partition(p.stages);
	printf("\texport MR_TASK=%s-$task MR_PARTITION=$((10#$task))\n", phase_name(phase));
	for (size_t i = 0; i < p.count; i++)
		print_command(i == 0 ? "\t" : " | ", &p.stages[i]);
	if (p.output != NULL)
		print_word(" >", p.output);
	putchar('\n');
	pipeline_free(&p);
	free(part);
}

static void
print_maps(const struct plan *plan)
{
	struct strings argv = {0};

	splitter_arguments(plan, job_slots(plan), WORK, NULL, &argv);
	print_command("", &argv);
	strings_free(&argv);
	puts(" >\"$work/split\"\n"
	     "for task in $(cut -f1 \"$work/split\" | uniq | xargs printf '%05d\\n'); do\n"
	     "\tawk -F'\\t' -v task=\"$task\" '$1 == task + 0' \"$work/split\" >\"$work/pieces\"");
	print_attempt(plan, PHASE_MAP, WORK "/pieces");
	if (plan->reducers > 0)
		puts("\techo \"$work/$task.segment\" >>\"$work/segments\"");
	puts("done");
}

static void
print_reducers(const struct plan *plan)
{
	if (plan->reducers == REDUCERS_AUTO)
		puts("# -R auto gives a partition for each 128M of input; this script makes one.");
	printf("for task in $(seq -f %%05g 0 %" PRIu32 "); do\n", plan->spec.partitions - 1);
	print_attempt(plan, PHASE_REDUCE, WORK "/segments");
	puts("done");
}

void
print_dry_run(struct plan *plan)
{
	struct buffer settings = {0};

	print_word("#!" BASH "\nset -eo pipefail\nwork=$(mktemp -d -p ",
	           plan->resources.scratch.items[0]);
	puts(")\ntrap 'rm -r \"$work\"' EXIT\nexport MR_JOB=dry-run MR_ATTEMPT=0");
	print_settings(plan, &settings);
	fputs(buffer_string(&settings), stdout);
	buffer_free(&settings);
	strings_free(&plan->resources.scratch);
	strings_add(&plan->resources.scratch, WORK);
	if (has_output_directory(plan)) {
		print_word("export MR_OUTPUT_DIR=", plan->output.path);
		puts("\nmkdir -p -- \"$(dirname -- \"$MR_OUTPUT_DIR\")\"\n"
		     "mkdir -- \"$MR_OUTPUT_DIR\"");
	}
	print_maps(plan);
	if (plan->reducers > 0)
		print_reducers(plan);
	if (plan->faults.skip_bad + plan->faults.skip_bad_files > 0)
		printf("[[ ! -e $work" SKIPPED_LIST " ]] || cat \"$work" SKIPPED_LIST "\" >%s\n",
		       has_output_directory(plan) ? "\"$MR_OUTPUT_DIR/_SKIPPED\"" : "&2");
	if (has_output_directory(plan))
		puts(": >\"$MR_OUTPUT_DIR/_SUCCESS\"");
	if (plan->output.file != NULL) {
		print_word(plan->output.overwrite ? "" : "set -o noclobber\n", "cat");
		print_word(" \"$work\"/part-* >", plan->output.file);
		putchar('\n');
	}
}
