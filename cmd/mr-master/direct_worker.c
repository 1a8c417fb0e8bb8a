#include "direct.h"

/* As a copy, since the slot may have its next attempt before the message is done with. */
static void
report(void *worker_conn, struct typed_line message)
{
	struct buffer text = {0};
	struct tsv_line line;
	char *start;

	message_write(&text, message);
	start = text.data;
	if (tsv_next_line(&start, text.data + text.size, &line))
		worker_receive(&line, worker_conn);
	buffer_free(&text);
}

void
direct_worker_start(struct direct_worker *d, struct workers *all)
{
	const struct job_dirs *dirs = all->loop->table->dirs;
	struct worker_conn *w = all->own = workers_add(all);

	d->plan = *all->own_plan;
	d->plan.resources.scratch = dirs->work.directories;
	d->job = (struct runner_job){&d->plan, all->own_watch, dirs->job, .is_master = true};
	d->slots = (struct slots){all->loop->base, &d->job, report, w};
	w->runners = &d->slots;
	report(w, MESSAGE(from_worker, FROM_WORKER_HELLO,
	                  .hello = {(uint32_t)all->loop->slots, attempts_memory(&d->plan, true)}));
}
