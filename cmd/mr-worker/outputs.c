/* outputs.c - pass on to reducers where the maps' outputs are, and to the master what they miss. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "state.h"

void
outputs_feed(struct worker *w)
{
	struct outputs *o = &w->outputs;
	char chunk[16 * KIB];
	struct error e;
	ssize_t got = 0;

	if (o->path == NULL)
		return;
	if (write_at(o->fd, o->path, buffer_bytes(&o->waiting), o->size, &e) < 0)
		got = -1;
	o->size += o->waiting.size;
	o->waiting.size = 0;
	for (struct slot *s = w->slots; s != NULL; s = s->next)
		while (got >= 0 && s->list != NULL && s->fed < o->size &&
		       !async_conn_is_congested(s->list) &&
		       (got = read_some(o->fd, o->path, chunk, sizeof chunk, s->fed, &e)) > 0) {
			async_conn_send(s->list, (struct bytes){chunk, (size_t)got});
			s->fed += (size_t)got;
		}
	if (got < 0)
		worker_give_up(w, &e);
}

static void
on_flush(evutil_socket_t fd, short what, void *worker)
{
	(void)fd, (void)what;
	outputs_feed(worker);
}

/* One of our own is read in place. */
static void
add_output(struct worker *w, struct tsv_line *line)
{
	const struct strings *directories = &w->plan.resources.scratch;
	const uint64_t position = tsv_take_number(line, MAX_TASKS);
	const char *address = tsv_take(line), *id = tsv_take(line);
	char *place = *id != '\0' ? format_string("%s/%s", address, id) : copy_string(address);

	for (size_t i = 0; *address == '\0' && i < directories->count; i++) {
		free(place);
		place = format_string("%s/%s" SEGMENT_ENDING, directories->items[i], id);
		if (access(place, F_OK) == 0)
			break;
	}
	tsv_add(&w->outputs.waiting, "us", position, place);
	free(place);
}

int
outputs_receive(struct worker *w, const char *verb, struct tsv_line *line, struct error *e)
{
	struct outputs *o = &w->outputs;

	if (worker_compile_plan(w, e) < 0)
		return -1;
	if (o->path == NULL) {
		o->path = format_string("%s/outputs", w->plan.resources.scratch.items[0]);
		o->flush = event_new(w->base, -1, 0, on_flush, w);
		if ((o->fd = open_file(o->path, O_RDWR | O_CREAT | O_TRUNC, e)) < 0)
			return -1;
	}
	if (strcmp(verb, "output") == 0)
		add_output(w, line);
	else if (strcmp(verb, "count") == 0)
		tsv_add(&o->waiting, "su", "count", tsv_take_number(line, MAX_TASKS));
	else
		o->lines_due = tsv_take_number(line, INT64_MAX);
	event_active(o->flush, 0, 0);
	return 0;
}

static void
on_complaint(struct tsv_line *line, void *worker)
{
	struct worker *w = worker;

	if (line != NULL && strcmp(tsv_take(line), "unfetched") == 0) {
		const char *id = tsv_take(line);

		async_conn_write_line(w->master, "sss", "unfetched", id, tsv_take(line));
	}
}

/* Earlier lines may name outputs that have since been taken back. */
void
outputs_follow(struct worker *w, struct slot *s, int socket)
{
	s->list =
	    async_conn_new(w->base, (struct connection){socket}, MESSAGE_MOST, on_complaint, w);
	async_conn_write_line(s->list, "su", "hold", w->outputs.lines_due);
	outputs_feed(w);
}

void
outputs_close(struct outputs *o)
{
	if (o->path == NULL)
		return;
	close_fd(&o->fd);
	event_free(o->flush);
	buffer_free(&o->waiting);
	free(o->path);
}
