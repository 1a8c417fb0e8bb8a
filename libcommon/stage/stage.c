#include "stage/stage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/program.h"
#include "os/tree.h"
#include "output/clobber.h"
#include "plan/sizing.h"
#include "sort/budget.h"
#include "sort/totalling.h"
#include "task/server.h"

struct command
stage_command(const struct options *o, const char *role, const char *text)
{
	return (struct command){role, text, &o->plan.commands.rules, .out = -1, .err = -1};
}

struct sort_settings
stage_sort_settings(const struct options *o, uint64_t memory, struct command *combiner)
{
	if (combiner != NULL)
		*combiner = stage_command(o, "combiner", o->plan.commands.combiner);
	return (struct sort_settings){memory,
	                              o->plan.resources.sort_buffer,
	                              o->plan.resources.merge_factor,
	                              &o->plan.resources.scratch,
	                              o->plan.resources.compress_segments == TOGGLE_ON,
	                              o->plan.commands.combiner != NULL ? combiner : NULL};
}

uint64_t
stage_memory_after_decoders(const struct options *o)
{
	uint64_t decoders = o->decode_memory != UNSET ? o->decode_memory
	                                              : usable_memory(o->plan.resources.memory) / 2;

	return MAX(o->plan.resources.memory - MIN(decoders, o->plan.resources.memory),
	           STAGE_LEAST_MEMORY);
}

static struct credentials
credentials_for(const struct options *o)
{
	return (struct credentials){o->plan.cluster.key_file, o->token,
	                            o->plan.faults.worker_timeout};
}

void
stage_input_init(struct stage_input *in, const struct options *o, size_t record_limit)
{
	const struct unpack_limits unpack = {o->plan.resources.memory -
	                                         stage_memory_after_decoders(o),
	                                     o->plan.resources.scratch.items[0]};

	in->skipped =
	    (struct skipped){o->skipped, o->plan.faults.skip_bad, o->plan.faults.skip_bad_files};
	in->fd = -1;
	in->remote_access =
	    (struct remote_access){credentials_for(o), &o->plan.commands.rules.settings};
	input_init(&in->input, &o->plan.input.format,
	           (struct read_limits){record_limit, unpack, &in->remote_access}, &in->skipped);
	/* A record that is left out is listed with its offset, which is known only for a chunk. */
	if (o->plan.faults.skip_bad > 0)
		in->input.most_records = 1;
}

int
stage_input_open_pieces(struct stage_input *in, const struct options *o, struct error *e)
{
	if (o->plan.input.pieces == NULL || strcmp(o->plan.input.pieces, "-") == 0) {
		input_from_list(&in->input, STDIN_FILENO, "standard input");
		return refuse_terminal_input("mr-split's pieces with --pieces", e);
	}
	if ((in->fd = open_file(o->plan.input.pieces, O_RDONLY, e)) < 0)
		return -1;
	input_from_list(&in->input, in->fd, o->plan.input.pieces);
	return 0;
}

void
stage_input_free(struct stage_input *in)
{
	input_free(&in->input);
	close_fd(&in->fd);
	keyring_free(&in->remote_access.credentials.keys);
}

struct adding {
	struct runs *runs;
	const struct options *options;
};

/* A merge may replace one of its segments only if it holds all that was in that one. */
static int
add_segment(const struct adding *a, const char *path, struct error *e)
{
	const struct options *o = a->options;

	if (runs_add(a->runs, segment_at(path), e) < 0)
		return -1;
	if (o->plan.output.path == NULL ||
	    (o->partition == UNSET &&
	     o->plan.spec.aggregate_count <= a->runs->spec.aggregate_count))
		return 0;
	return refuse_same_file("-o", o->plan.output.path, path, e);
}

static int
add_listed_segment(struct tsv_line *line, void *adding, struct error *e)
{
	return add_segment(adding, tsv_take(line), e);
}

/* Segments say how they are sorted. Options that say it again must agree with them. */
static int
check_agreement(const struct runs *runs, const struct options *o, struct error *e)
{
	struct sort_spec wanted = runs->spec;

	if (o->plan.sort.separator != NULL)
		wanted.dialect.separator = o->plan.spec.dialect.separator;
	if (o->plan.sort.zero_terminated)
		wanted.dialect.terminator = '\0';
	if (o->plan.sort.keys.count > 0) {
		memcpy(wanted.keys, o->plan.spec.keys, sizeof wanted.keys);
		wanted.key_count = o->plan.spec.key_count;
	}
	if (o->plan.spec.aggregate_count > 0 && wanted.aggregate_count > 0) {
		memcpy(wanted.aggregates, o->plan.spec.aggregates, sizeof wanted.aggregates);
		wanted.aggregate_count = o->plan.spec.aggregate_count;
	}
	if (!sort_spec_equal(&wanted, &runs->spec))
		return fail(
		    e, FAULT_DATA,
		    "%s: it was made with another -t, -k, -z or -a; mr-cat --index shows which",
		    SHOW(runs->first_name));
	if (wanted.aggregate_count > 0 &&
	    (o->plan.commands.combiner != NULL || o->plan.commands.reducer != NULL))
		return fail(e, FAULT_USAGE,
		            "%s: it was made with -a, which stands instead of -c and -r",
		            SHOW(runs->first_name));
	return 0;
}

static int
add_segments(struct runs *runs, const struct options *o, struct error *e)
{
	struct adding adding = {runs, o};

	for (size_t i = 0; i < o->operands.count; i++)
		if (add_segment(&adding, o->operands.items[i], e) < 0)
			return -1;
	if (o->segments_from != NULL)
		return read_lines(o->segments_from, add_listed_segment, &adding, e);
	if (o->operands.count > 0)
		return 0;
	return refuse_terminal_input("segments", e) < 0 ? -1 : add_segment(&adding, "-", e);
}

static int
fetch_segments(struct stage_segments *s, const struct options *o, struct error *e)
{
	const uint64_t spare = o->plan.resources.memory - MIN(o->plan.resources.memory, TLS_MEMORY);
	int list = -1, result = 0;

	s->settings.memory = MAX(spare - spare / 3, STAGE_LEAST_MEMORY);
	if (o->parts == 0)
		s->runs.selection.partition = stage_first_partition(o);
	s->fetch = fetch_new(&s->runs, stage_first_partition(o), (uint32_t)MAX(o->parts, 1),
	                     spare / 3, &s->credentials);
	for (size_t i = 0; i < o->operands.count; i++) {
		if (o->plan.output.path != NULL &&
		    refuse_same_file("-o", o->plan.output.path, o->operands.items[i], e) < 0)
			return -1;
		fetch_add(s->fetch, o->operands.items[i]);
	}

	/* A wrong key file is told of at once, and not as a failure to fetch. */
	if (!meter_is_shared() && credentials_load(&s->credentials, e) < 0)
		return -1;
	if (o->segments_from != NULL)
		result = list = open_file(o->segments_from, O_RDONLY, e);
	else if (o->operands.count == 0)
		result = refuse_terminal_input("maps' outputs", e);
	if (result >= 0)
		result = fetch_run(s->fetch,
		                   list >= 0 || o->operands.count > 0 ? list : STDIN_FILENO, e);
	close_fd(&list);
	return result < 0 ? -1 : stage_check_partition(&s->runs, o, e);
}

int
stage_check_partition(const struct runs *runs, const struct options *o, struct error *e)
{
	if (o->partition == UNSET && o->parts == 0 && runs->spec.partitions > 1)
		return fail(e, FAULT_USAGE, "there are %" PRIu32 " partitions: choose one with -p",
		            runs->spec.partitions);
	return 0;
}

int
stage_segments_open(struct stage_segments *s, const struct options *o, struct command *combiner,
                    struct error *e)
{
	*s = (struct stage_segments){.settings =
	                                 stage_sort_settings(o, o->plan.resources.memory, combiner),
	                             .credentials = credentials_for(o)};
	runs_init(&s->runs, &s->settings, o->parts > 0 ? ALL_PARTITIONS : (uint32_t)o->partition);
	s->runs.spec = o->plan.spec;
	if ((o->fetch ? fetch_segments(s, o, e) : add_segments(&s->runs, o, e)) < 0)
		return -1;
	return s->runs.first_name != NULL ? check_agreement(&s->runs, o, e) : 0;
}

void
stage_segments_free(struct stage_segments *s)
{
	runs_free(&s->runs);
	fetch_free(s->fetch);
	keyring_free(&s->credentials.keys);
}

/* The allocated path of the file to be made or replaced, past any links; NULL for a device, a pipe
 * or a link to nothing. */
static char *
replaceable_path(const char *path)
{
	struct stat st;

	if (lstat(path, &st) < 0)
		return copy_string(path);
	return stat(path, &st) == 0 && S_ISREG(st.st_mode) ? realpath(path, NULL) : NULL;
}

int
segment_output_open(struct segment_output *out, const struct options *o, struct error *e)
{
	*out = (struct segment_output){
	    {STDOUT_FILENO, "standard output", o->plan.resources.compress_segments == TOGGLE_ON}};
	if (o->plan.output.path == NULL && isatty(STDOUT_FILENO))
		return fail(e, FAULT_USAGE,
		            "a segment is not text: give -o, or pipe it to mr-reduce or mr-cat");
	if (o->plan.output.path == NULL) {
		widen_pipe(STDOUT_FILENO);
		return 0;
	}
	if (!meter_is_shared() && check_segment_output(&o->plan, e) < 0)
		return -1;
	out->target.name = o->plan.output.path;
	/* A job has a name for each attempt, and looks at none that did not succeed. */
	if (!meter_is_shared() && (out->path = replaceable_path(o->plan.output.path)) != NULL)
		out->temporary = format_string("%s.new-%d", out->path, (int)getpid());
	out->target.fd =
	    open_file(out->temporary != NULL ? out->temporary : o->plan.output.path,
	              O_WRONLY | O_CREAT | (out->temporary != NULL ? O_EXCL : O_TRUNC), e);
	if (out->target.fd >= 0)
		return 0;
	fail_errno(e, "%s", SHOW(o->plan.output.path));
	free(out->temporary);
	free(out->path);
	return -1;
}

int
segment_output_close(struct segment_output *out, int result, struct error *e)
{
	if (out->target.fd != STDOUT_FILENO)
		result = close_written(out->target.fd, out->target.name, result, e);
	if (out->temporary != NULL && result == 0 && rename(out->temporary, out->path) < 0)
		result = fail_errno(e, "%s", SHOW(out->target.name));
	if (out->temporary != NULL && result < 0)
		unlink(out->temporary);
	free(out->temporary);
	free(out->path);
	return result;
}

static int
write_merged(struct runs *runs, const struct options *o, struct error *e)
{
	struct segment_output out;
	struct segment_totals totals;
	int result;

	if (runs_settle(runs, e) < 0 || runs_total(runs, &o->plan.spec, e) < 0 ||
	    segment_output_open(&out, o, e) < 0)
		return -1;
	ranges_pass_on(&runs->ranges, o->partition != UNSET ? (uint32_t)o->partition + 1 : 0);
	result = segment_write(out.target, &runs->spec, &runs->ranges, runs_merge(runs, true),
	                       &totals, e);
	if (result == 0)
		meter_count(SEGMENT_RECORDS, totals.records, totals.size);
	return segment_output_close(&out, result, e);
}

int
stage_merge(struct options *o, struct error *e)
{
	struct stage_segments s;
	struct command combiner;
	int result =
	    stage_segments_open(&s, o, &combiner, e) < 0 ? -1 : write_merged(&s.runs, o, e);

	stage_segments_free(&s);
	return result;
}
