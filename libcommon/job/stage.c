#include "job/stage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/tree.h"
#include "job/program.h"
#include "sort/budget.h"

struct command
stage_command(const struct options *o, const char *role, const char *text)
{
	return (struct command){role, text, &o->rules, .out = -1, .err = -1};
}

struct sort_settings
stage_sort_settings(const struct options *o, uint64_t memory, struct command *combiner)
{
	if (combiner != NULL)
		*combiner = stage_command(o, "combiner", o->combiner);
	return (struct sort_settings){
	    memory,      o->sort_buffer,       o->merge_factor,
	    &o->scratch, o->compress_segments, o->combiner != NULL ? combiner : NULL};
}

uint64_t
stage_memory_after_decoders(const struct options *o)
{
	uint64_t decoders =
	    o->decode_memory != UNSET ? o->decode_memory : usable_memory(o->memory) / 2;

	return MAX(o->memory - MIN(decoders, o->memory), STAGE_LEAST_MEMORY);
}

void
stage_input_init(struct stage_input *in, const struct options *o, size_t record_limit)
{
	const struct unpack_limits unpack = {o->memory - stage_memory_after_decoders(o),
	                                     o->scratch.items[0]};

	in->skipped = (struct skipped){o->skipped, o->skip_bad, o->skip_bad_files};
	in->fd = -1;
	input_init(&in->input, &o->format, (struct read_limits){record_limit, unpack},
	           &in->skipped);
	/* A record that is left out is listed with its offset, which is known only for a chunk. */
	if (o->skip_bad > 0)
		in->input.most_records = 1;
}

int
stage_input_open_pieces(struct stage_input *in, const struct options *o, struct error *e)
{
	if (o->pieces == NULL || strcmp(o->pieces, "-") == 0) {
		input_from_list(&in->input, STDIN_FILENO, "standard input");
		return refuse_terminal_input("mr-split's pieces with --pieces", e);
	}
	if ((in->fd = open_file(o->pieces, O_RDONLY, e)) < 0)
		return -1;
	input_from_list(&in->input, in->fd, o->pieces);
	return 0;
}

void
stage_input_free(struct stage_input *in)
{
	input_free(&in->input);
	close_fd(&in->fd);
}

static int
add_listed_segment(struct words *line, void *runs, struct error *e)
{
	return runs_add(runs, segment_at(words_take(line)), e);
}

/* Segments say how they are sorted. Options that say it again must agree with them. */
static int
check_agreement(const struct runs *runs, const struct options *o, struct error *e)
{
	struct order wanted = runs->order;

	if (o->has_separator)
		wanted.dialect.separator = o->order.dialect.separator;
	if (o->zero)
		wanted.dialect.terminator = '\0';
	if (option_was_given(o, "key")) {
		memcpy(wanted.keys, o->order.keys, sizeof wanted.keys);
		wanted.key_count = o->order.key_count;
	}
	if (o->order.aggregate_count > 0 && wanted.aggregate_count > 0) {
		memcpy(wanted.aggregates, o->order.aggregates, sizeof wanted.aggregates);
		wanted.aggregate_count = o->order.aggregate_count;
	}
	if (!order_equal(&wanted, &runs->order))
		return fail(
		    e, FAULT_DATA,
		    "%s: it was made with another -t, -k, -z or -a; mr-cat --index shows which",
		    SHOW(runs->first_name));
	if (wanted.aggregate_count > 0 && (o->combiner != NULL || o->reducer != NULL))
		return fail(e, FAULT_USAGE,
		            "%s: it was made with -a, which stands instead of -c and -r",
		            SHOW(runs->first_name));
	return 0;
}

int
stage_add_segments(struct runs *runs, const struct options *o, struct error *e)
{
	runs->order = o->order;
	for (size_t i = 0; i < o->operands.count; i++)
		if (runs_add(runs, segment_at(o->operands.items[i]), e) < 0)
			return -1;
	if (o->segments_from != NULL &&
	    read_lines(o->segments_from, add_listed_segment, runs, e) < 0)
		return -1;
	if (o->operands.count == 0 && o->segments_from == NULL &&
	    (refuse_terminal_input("segments", e) < 0 || runs_add(runs, segment_at("-"), e) < 0))
		return -1;
	return runs->first_name != NULL ? check_agreement(runs, o, e) : 0;
}

int
segment_output_open(struct segment_output *out, const struct options *o, struct error *e)
{
	struct stat st;

	*out = (struct segment_output){{STDOUT_FILENO, "standard output", o->compress_segments}};
	if (o->output == NULL)
		return isatty(STDOUT_FILENO) ? fail(e, FAULT_USAGE,
		                                    "a segment is not text: give -o, or pipe it to "
		                                    "mr-reduce or mr-cat")
		                             : 0;
	out->target.name = o->output;
	/* A job has a name for each attempt, and looks at none that did not succeed. */
	if (!meter_is_shared() && (lstat(o->output, &st) < 0 || S_ISREG(st.st_mode)))
		out->temporary = format_string("%s.new-%d", o->output, (int)getpid());
	out->target.fd =
	    open_file(out->temporary != NULL ? out->temporary : o->output,
	              O_WRONLY | O_CREAT | (out->temporary != NULL ? O_EXCL : O_TRUNC), e);
	if (out->target.fd >= 0)
		return 0;
	free(out->temporary);
	return fail_errno(e, "%s", SHOW(o->output));
}

int
segment_output_close(struct segment_output *out, int result, struct error *e)
{
	if (out->target.fd != STDOUT_FILENO && close(out->target.fd) < 0 && result == 0)
		result = fail_errno(e, "%s: cannot write", SHOW(out->target.name));
	if (out->temporary != NULL && result == 0 && rename(out->temporary, out->target.name) < 0)
		result = fail_errno(e, "%s", SHOW(out->target.name));
	if (out->temporary != NULL && result < 0)
		unlink(out->temporary);
	free(out->temporary);
	return result;
}
