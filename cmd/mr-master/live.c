/* live.c - a file of how the job stands this moment, for those who watch it. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "job/history.h"
#include "state.h"

struct job_progress
master_progress(const struct master *m)
{
	return (struct job_progress){
	    {sched_progress(m->sched, PHASE_MAP), sched_progress(m->sched, PHASE_REDUCE)},
	    m->splitter.total_size,
	    m->input_ended};
}

static char *
live_path(const struct master *m)
{
	return format_string("%s" LIVE_NAME, place_window(m->ledger->place));
}

void
live_write(const struct master *m)
{
	const struct job_progress progress = master_progress(m);
	char *path = live_path(m);
	struct buffer lines = {0};
	struct error ignored;

	words_add(&lines, "s+", "progress");
	progress_write(&progress, &lines);
	for (size_t i = 0; i < m->crew.count; i++)
		for (size_t k = 0; k < m->crew.members[i]->errand_count; k++) {
			const struct errand *errand = &m->crew.members[i]->errands[k];

			words_add(&lines, "ssu+", "running", attempt_name(errand->id).text,
			          (uint64_t)errand->millionths);
			counters_write(&errand->counters, &lines);
			words_add(&lines, "");
		}
	/* Old figures would mislead. */
	if (replace_file(path, buffer_bytes(&lines), &ignored) < 0)
		unlink(path);
	buffer_free(&lines);
	free(path);
}

void
live_remove(const struct master *m)
{
	char *path = live_path(m);

	unlink(path);
	free(path);
}
