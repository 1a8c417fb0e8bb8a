#include "dry_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/shell.h"
#include "job/output.h"
#include "shares.h"
#include "splitter.h"

/* Words that stand for the script's variables. No argument can hold a control byte by chance. */
#define WORK "\001work\001"
#define TASK "\001task\001"

/* Print a command, closing its single quotes around each variable. */
static void
print_command(const char *indent, struct buffer *command)
{
	bool in_variable = false;

	fputs(indent, stdout);
	for (const char *at = buffer_string(command); *at != '\0'; at++) {
		const bool opens = bytes_start_with(bytes_of(at), bytes_of(WORK)) ||
		                   bytes_start_with(bytes_of(at), bytes_of(TASK));

		if (*at == '\'' && !in_variable &&
		    (bytes_start_with(bytes_of(at + 1), bytes_of(WORK)) ||
		     bytes_start_with(bytes_of(at + 1), bytes_of(TASK)))) {
			putchar('"');
			in_variable = true;
		} else if (*at == '\'' && in_variable) {
			putchar('"');
			in_variable = false;
		} else if (opens) {
			printf(in_variable ? "$%.4s" : "'\"$%.4s\"'", at + 1);
			at += strlen(WORK) - 1;
		} else {
			putchar(*at);
		}
	}
	putchar('\n');
	buffer_free(command);
}

static void
print_attempt(const struct options *o, struct assignment a)
{
	const bool is_last = a.id.phase == PHASE_REDUCE || o->reducers == 0;
	char *part =
	    o->output != NULL && is_last && !o->by_key
	        ? format_string("%s/part-" TASK "%s", o->output, packing_ending(o->packing))
	        : NULL;
	struct buffer command = {0};
	struct pipeline p;

	a.output = is_last ? part : WORK "/" TASK ".segment";
	a.results = WORK;
	p = pipeline_for(o, &a, false);
	for (size_t i = 0; a.id.phase == PHASE_REDUCE && i < p.stages[0].count; i++)
		if (strcmp(p.stages[0].items[i], "-p") == 0 && i + 4 == p.stages[0].count) {
			free(p.stages[0].items[i + 1]);
			p.stages[0].items[i + 1] = copy_string(TASK);
		}
	pipeline_print(&p, &command);
	print_command("\t", &command);
	pipeline_free(&p);
	free(part);
}

void
print_dry_run(struct options *o)
{
	const uint64_t slots = job_slots(o);
	const struct assignment map = {.memory = attempts_memory(o, false) / slots,
	                               .slots = 1,
	                               .partitions = o->order.partitions,
	                               .packed = true,
	                               .input = WORK "/pieces"};
	struct assignment reduce = map;
	struct buffer command = {0};
	struct strings argv = {0};

	buffer_printf(&command, "work=$(mktemp -d -p ");
	shell_quote(&command, o->scratch.items[0]);
	printf("#!" BASH "\nset -eo pipefail\n%s)\ntrap 'rm -r \"$work\"' EXIT\n",
	       buffer_string(&command));
	command.size = 0;
	strings_free(&o->scratch);
	strings_add(&o->scratch, WORK);
	if (o->output != NULL) {
		shell_quote(&command, o->output);
		printf("mkdir -p -- %s\nexport MR_OUTPUT_DIR=%s\n", buffer_string(&command),
		       buffer_string(&command));
		command.size = 0;
	}
	splitter_arguments(o, slots, WORK, NULL, &argv);
	print_arguments(&argv, &command);
	buffer_printf(&command, " >\"$work/split\"");
	print_command("", &command);
	strings_free(&argv);

	printf(
	    "for task in $(cut -f1 \"$work/split\" | uniq | xargs printf '%%05d\\n'); do\n"
	    "\tawk -F'\\t' -v task=\"$task\" '$1 == task + 0' \"$work/split\" >\"$work/pieces\"\n");
	print_attempt(o, map);
	printf("done\n");
	if (o->reducers == 0)
		return;
	if (o->reducers == REDUCERS_AUTO)
		printf(
		    "# -R auto gives a partition for each 128M of input; this script makes one.\n");
	printf("printf '%%s\\n' \"$work\"/*.segment >\"$work/segments\"\nfor task in $(seq -f "
	       "%%05g 0 %" PRIu32 "); do\n",
	       o->order.partitions - 1);
	reduce.id.phase = PHASE_REDUCE;
	reduce.input = WORK "/segments";
	print_attempt(o, reduce);
	printf("done\n");
}
