/* local_input.c - split the input that is on this machine's own disks, and offer it to others. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "state.h"

static void
end_split(struct worker *w, const struct error *failure)
{
	struct remote_worker *p = &w->remote;

	async_conn_write_line(w->master, "sss", "split",
	                      failure != NULL ? fault_name(failure->fault) : "-",
	                      failure != NULL ? failure->text : "");
	async_conn_free(p->pieces);
	task_stats_destroy(p->stats);
	p->pieces = NULL;
	p->stats = NULL;
	p->splitter = 0;
}

static void
on_piece(struct tsv_line *line, void *worker)
{
	struct worker *w = worker;
	struct remote_worker *p = &w->remote;
	struct error e;

	if (line == NULL) {
		end_split(w, stage_await(p->splitter, p->stats, "mr-split", &e) < 0 ? &e : NULL);
		return;
	}
	buffer_printf(&w->outbox, "piece\t%s\n", line->rest);
	async_conn_send(w->master, buffer_bytes(&w->outbox));
	w->outbox.size = 0;
	async_conn_pause(p->pieces, async_conn_is_congested(w->master));
}

int
local_input_split(struct worker *w, struct tsv_line *line, struct error *e)
{
	struct remote_worker *p = &w->remote;
	struct strings argv = {0};
	struct error failure;
	int output;

	if (p->place.directories.count == 0 || p->stats != NULL)
		return fail(e, FAULT_DATA, "\"split\" is out of turn");
	add_program(&argv, "mr-split");
	add_option(&argv, "-T", p->place.directories.items[0]);
	add_size(&argv, "-S", splitter_memory(&w->own->plan));
	while (line->rest != NULL)
		strings_add(&argv, tsv_take(line));
	if ((p->splitter = stage_start(&argv, &p->stats, &output, &failure)) < 0)
		end_split(w, &failure);
	else
		p->pieces =
		    async_conn_new(w->base, (struct connection){output}, MESSAGE_MOST, on_piece, w);
	strings_free(&argv);
	return 0;
}

/* The server may be reading an earlier copy. */
int
local_input_offer(struct worker *w, struct tsv_line *line, struct error *e)
{
	const struct attempt_id id = take_attempt(line);
	char *path;
	int result;

	if (w->remote.place.directories.count == 0)
		return fail(e, FAULT_DATA, "\"offer\" is out of turn");
	path = format_string("%s/%s" PIECES_ENDING, w->remote.place.directories.items[0],
	                     task_name(id).text);
	result = replace_file(path, buffer_bytes(&w->pieces), e);
	buffer_free(&w->pieces);
	free(path);
	return result;
}
