/* mr-cat - print the lines of segments, check them, or show their layout. */
#include <inttypes.h>
#include <unistd.h>

#include "base/sink.h"
#include "job/program.h"
#include "job/stage.h"
#include "sort/reduction.h"

static int
print_lines(struct runs *runs, struct error *e)
{
	const struct reduction_plan plan = {.runs = runs};
	struct sink out = {NULL, STDOUT_FILENO, "standard output", runs->order.dialect.terminator,
	                   NO_COUNTER};
	struct reduction r;
	int result;

	reduction_init(&r, &plan, runs->segments, runs->selection);
	result = sink_filter(&out, NULL, &r.lines.stream, e);
	reduction_finish(&r);
	return result;
}

static void
print_partition(const struct partition_row *row, const struct buffer *first,
                const struct buffer *last)
{
	printf("partition\t%" PRIu64 "\trecords\t%" PRIu64 "\tbytes\t%" PRIu64
	       "\tfirst\t%s\tlast\t%s\n",
	       row->partition, row->records, row->bytes, show(buffer_bytes(first)).text,
	       show(buffer_bytes(last)).text);
}

/* Read every group, and check that they are in order. */
static int
survey(struct runs *runs, const char *name, bool print, struct error *e)
{
	struct groups *groups = runs_merge(runs, false);
	struct buffer first = {0}, last = {0};
	struct partition_row row = {0};
	const struct group *g;
	int got;

	while ((got = groups->next(groups, &g, e)) > 0) {
		bool is_first = last.data == NULL || g->partition != row.partition;

		if (g->partition < row.partition ||
		    (!is_first && bytes_compare(g->key, buffer_bytes(&last)) < 0)) {
			got = fail(e, FAULT_SEGMENT,
			           "%s: damaged segment: its keys are out of order", SHOW(name));
			break;
		}
		if (is_first) {
			if (print && last.data != NULL)
				print_partition(&row, &first, &last);
			row = (struct partition_row){.partition = g->partition};
			buffer_set(&first, g->key);
		}
		buffer_set(&last, g->key);
		row.records += g->count;
		row.bytes += group_size(g);
	}
	if (got == 0 && print && last.data != NULL)
		print_partition(&row, &first, &last);
	buffer_free(&first);
	buffer_free(&last);
	return got;
}

static void
print_order(const struct runs *runs, const char *name)
{
	struct buffer text = {0};

	words_add(&text, "sssu", "segment", name, "version", (uint64_t)SEGMENT_VERSION);
	order_write(&runs->order, &text);
	fputs(buffer_string(&text), stdout);
	buffer_free(&text);
}

static int
cat(const struct options *o, const char *path, struct error *e)
{
	const struct sort_settings settings = stage_sort_settings(o, o->memory, NULL);
	struct runs runs;
	int result;

	runs_init(&runs, &settings, (uint32_t)o->partition);
	result = runs_add(&runs, segment_at(path), e) < 0 ? -1 : runs_settle(&runs, e);
	if (result == 0 && o->index)
		print_order(&runs, path);
	if (result == 0)
		result =
		    o->check || o->index ? survey(&runs, path, o->index, e) : print_lines(&runs, e);
	runs_free(&runs);
	return result;
}

static int
run(struct options *o, struct error *e)
{
	bool damaged = false;

	if (o->operands.count == 0)
		return refuse_terminal_input("segments", e) < 0 ? -1 : cat(o, "-", e);
	for (size_t i = 0; i < o->operands.count; i++) {
		if (cat(o, o->operands.items[i], e) == 0)
			continue;
		if (!o->check)
			return -1;
		/* A check goes on, so that it names every segment that is damaged. */
		fprintf(stderr, "mr-cat: %s\n", e->text);
		damaged = true;
	}
	return damaged ? fail(e, FAULT_SEGMENT, "%s", "") : 0;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    CAT,
	    "[--check] [--index] [-p N] [SEGMENT...]",
	    "Print the lines of each segment in turn, check it, or show its layout.",
	    "mr-cat --check *.seg",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
