/* live.c - a file of how the job stands this moment, for those who watch it. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "state.h"
#include "status/history.h"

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
	return format_string("%s" LIVE_NAME, job_dirs_status_directory(m->table->dirs));
}

void
live_write(const struct master *m)
{
	const struct job_progress progress = master_progress(m);
	char *path = live_path(m);
	struct buffer lines = {0};
	struct error ignored;

	tsv_add(&lines, "s+", "progress");
	progress_write(&progress, &lines);
	for (size_t i = 0; i < m->workers.count; i++)
		for (size_t k = 0; k < m->workers.conns[i]->attempt_count; k++) {
			const struct running_attempt *attempt = &m->workers.conns[i]->attempts[k];

			tsv_add(&lines, "ssu+", "running", attempt_name(attempt->id).text,
			        (uint64_t)attempt->millionths);
			counters_write(&attempt->counters, &lines);
			tsv_add(&lines, "");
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
