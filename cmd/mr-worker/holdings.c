/* holdings.c - split the input that is on this machine's own disks, and offer it to others. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "state.h"

static void
end_split(struct worker *w, const struct error *failure)
{
	struct outpost *p = &w->outpost;

	link_say(w->master, "sss", "split", failure != NULL ? fault_name(failure->fault) : "-",
	         failure != NULL ? failure->text : "");
	link_free(p->pieces);
	meter_destroy(p->meter);
	p->pieces = NULL;
	p->meter = NULL;
	p->splitter = 0;
}

static void
on_piece(struct words *line, void *worker)
{
	struct worker *w = worker;
	struct outpost *p = &w->outpost;
	struct error e;

	if (line == NULL) {
		end_split(w, stage_await(p->splitter, p->meter, "mr-split", &e) < 0 ? &e : NULL);
		return;
	}
	buffer_printf(&w->news, "piece\t%s\n", line->rest);
	link_send(w->master, buffer_bytes(&w->news));
	w->news.size = 0;
	link_pause(p->pieces, link_is_congested(w->master));
}

int
holdings_split(struct worker *w, struct words *line, struct error *e)
{
	struct outpost *p = &w->outpost;
	struct strings argv = {0};
	struct error failure;
	int output;

	if (p->place.directories.count == 0 || p->meter != NULL)
		return fail(e, FAULT_DATA, "\"split\" is out of turn");
	add_program(&argv, "mr-split");
	add_option(&argv, "-T", p->place.directories.items[0]);
	add_size(&argv, "-S", splitter_memory(w->own));
	while (line->rest != NULL)
		strings_add(&argv, words_take(line));
	if ((p->splitter = stage_start(&argv, &p->meter, &output, &failure)) < 0)
		end_split(w, &failure);
	else
		p->pieces =
		    link_new(w->base, (struct connection){output}, MESSAGE_MOST, on_piece, w);
	strings_free(&argv);
	return 0;
}

/* The server may be reading an earlier copy. */
int
holdings_offer(struct worker *w, struct words *line, struct error *e)
{
	const struct attempt_id id = take_attempt(line);
	char *path;
	int result;

	if (w->outpost.place.directories.count == 0)
		return fail(e, FAULT_DATA, "\"offer\" is out of turn");
	path = format_string("%s/%s" PIECES_ENDING, w->outpost.place.directories.items[0],
	                     task_name(id).text);
	result = replace_file(path, buffer_bytes(&w->pieces), e);
	buffer_free(&w->pieces);
	free(path);
	return result;
}
