#include "stage/parts.h"

#include <fcntl.h>
#include <inttypes.h>

#include "os/parallel.h"
#include "os/tree.h"
#include "output/clobber.h"
#include "output/output.h"
#include "stage/stage.h"

/* The disk is set to work at once, and is waited for only after many parts. */
static int
write_part(struct line_feed *lines, const char *path, const struct options *o, struct error *e)
{
	struct output out;
	int fd, result;

	if ((!meter_is_shared() && check_part_output(path, e) < 0) ||
	    (fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, e)) < 0)
		return -1;
	result = output_open_on(&out, fd, path, o, lines->spec, NO_COUNTER, e);
	out.sink.durable = false;
	if (result == 0)
		result = sink_filter(&out.sink, NULL, &lines->stream, e);
	result = output_close(&out, result, e);
	if (o->sync)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return close_written(fd, path, result, e);
}

static int
settle(struct strings *written, const struct options *o, struct error *e)
{
	if (o->sync)
		return sync_paths(written, e);
	strings_free(written);
	return 0;
}

int
select_parts(struct runs *runs, const struct options *o, struct error *e)
{
	if (stage_first_partition(o) + o->parts > runs->spec.partitions && runs->first_name != NULL)
		return fail(e, FAULT_USAGE,
		            "--parts goes past the last partition, which is %" PRIu32,
		            runs->spec.partitions - 1);
	return runs_select(runs, stage_first_partition(o), (uint32_t)o->parts, e);
}

int
write_parts(struct runs *runs, const struct options *o, struct error *e)
{
	const struct reduction_plan plan = {runs, o->watch.verbose, true, AT_EACH_PARTITION};
	const uint32_t first = stage_first_partition(o);
	struct cut_groups ranged = {0};
	struct strings paths = {0};
	struct reduction r;
	int result = 0;

	reduction_init(&r, &plan, runs->segments, runs->selection);
	if (sort_spec_cuts_ranges(&runs->spec)) {
		ranged = cut_groups(r.lines.from, runs);
		r.lines.from = &ranged.groups;
	}
	for (uint32_t i = 0; result == 0 && i < o->parts; i++) {
		r.lines.partition = first + i;
		strings_adopt(&paths,
		              part_path(side_directory(), first + i, o->plan.output.compression));
		result = write_part(&r.lines, paths.items[paths.count - 1], o, e);
		if (result == 0 && paths.count == FILE_BATCH)
			result = settle(&paths, o, e);
	}
	reduction_finish(&r);
	cut_groups_free(&ranged);
	strings_add(&paths, side_directory());
	if (result == 0)
		result = settle(&paths, o, e);
	strings_free(&paths);
	return result;
}
