#include "sort/totalling.h"

#include "sort/budget.h"
#include "sort/lines.h"
#include "sort/sorter.h"

static int
add_all(struct sorter *sorter, struct runs *r, struct error *e)
{
	struct line_feed lines =
	    line_feed(runs_merge(r, false), &r->spec, AT_THE_END, NULL, NO_COUNTER);
	struct bytes chunk;
	int got;

	while ((got = lines.stream.next(&lines.stream, &chunk, e)) > 0)
		if ((got = sorter_add(sorter, &chunk, e)) < 0) {
			fail_at(e, "line %ju of the merged segments",
			        (uintmax_t)sorter_count(sorter) + 1);
			break;
		}
	line_feed_free(&lines);
	return got;
}

int
runs_total(struct runs *r, const struct sort_spec *wanted, struct error *e)
{
	struct sort_settings settings = *r->settings;
	struct sort_spec spec = r->spec;
	struct groups *totals;
	struct sorter *sorter;
	struct runs totalled;
	int result;

	if (wanted->aggregate_count == 0 || r->spec.aggregate_count > 0)
		return 0;
	if (spec.partitioner != PARTITION_HASH)
		return fail(e, FAULT_USAGE, "with this partitioner, -a must be given to mr-spill");
	memcpy(spec.aggregates, wanted->aggregates, sizeof spec.aggregates);
	spec.aggregate_count = wanted->aggregate_count;
	if (sort_spec_finish(&spec, e) < 0)
		return -1;
	settings.memory = MAX(settings.memory - runs_merge_size(r), STAGE_LEAST_MEMORY);
	sorter = sorter_new(&spec, &settings);
	runs_init(&totalled, r->settings, ALL_PARTITIONS);
	result = add_all(sorter, r, e) < 0 || sorter_finish(sorter, &totals, e) < 0
	             ? -1
	             : runs_spill(&totalled, &spec, totals, e);
	sorter_free(sorter);
	runs_free(r);
	*r = totalled;
	return result;
}
