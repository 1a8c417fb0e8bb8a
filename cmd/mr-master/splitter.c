#include "splitter.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "job/program.h"
#include "shares.h"
#include "sort/budget.h"

/*
 * The largest task that suits the machine, or 0 if a user could tell how tasks are cut: through a
 * command, the parts, what is left out, or what a later run finds done.
 */
static uint64_t
hidden_task_size(const struct options *o, uint64_t slots)
{
	const struct assignment one = {.memory = attempts_memory(o, true) / slots};

	if (o->mappers.count > 0 || o->combiner != NULL || o->reducers == 0 || o->split_size > 0 ||
	    o->split_records > 0 || o->max_failed[PHASE_MAP] > 0 || o->resume || o->reuse != NULL)
		return 0;
	/* Totals gain from seeing much at once. Lines are best sorted without a spill. */
	if (o->order.aggregate_count > 0)
		return GIB;
	return MIN(sort_buffer_size(pipeline_sort_memory(o, &one), false) * 5 / 8, 32 * MIB);
}

void
splitter_arguments(const struct options *o, uint64_t slots, const char *spool, const char *spared,
                   struct strings *argv)
{
	const uint64_t task_size = hidden_task_size(o, slots);

	add_program(argv, "mr-split");
	if (task_size > 0) {
		add_number(argv, "--even", slots);
		add_size(argv, "-s", task_size);
	}
	if (o->reuse != NULL)
		strings_add(argv, "--alone");
	if (spared != NULL)
		add_option(argv, "--spare", spared);
	add_option(argv, "--spool", spool);
	add_option(argv, "-T", spool);
	add_size(argv, "-S", splitter_memory(o));
	options_hand_on(o, SPLIT, argv);
}

static int
flush(struct splitter *s, struct error *e)
{
	char *path = ledger_pieces_path(s->ledger, s->ledger->tasks[PHASE_MAP]);
	int result = -1;

	if (s->fd >= 0 || (s->fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, e)) >= 0)
		result = write_fully(s->fd, path, buffer_bytes(&s->waiting), e);
	s->waiting.size = 0;
	free(path);
	return result;
}

static int
end_task(struct splitter *s, struct error *e)
{
	struct ledger *l = s->ledger;

	if (s->waiting.size == 0 && s->fd < 0)
		return 0;
	if (flush(s, e) < 0)
		return -1;
	close_fd(&s->fd);
	ledger_entry(l, (struct attempt_id){PHASE_MAP, l->tasks[PHASE_MAP]++})->fingerprint =
	    s->fingerprint;
	s->fingerprint = l->seeds[PHASE_MAP];
	s->notify(s->context);
	return 0;
}

static int
add_piece(struct splitter *s, struct words *line, struct error *e)
{
	struct ledger_entry *entry;
	struct piece p;

	if (!piece_read(line, &p))
		return fail(e, FAULT_SYSTEM, "mr-split printed a malformed piece");
	if (p.task != s->ledger->tasks[PHASE_MAP] && end_task(s, e) < 0)
		return -1;
	entry =
	    ledger_entry(s->ledger, (struct attempt_id){PHASE_MAP, s->ledger->tasks[PHASE_MAP]});
	entry->size += p.length;
	entry->packed |= p.kind != PIECE_TEXT;
	s->total_size += piece_unpacked_size(&p);
	s->fingerprint = piece_fingerprint(&p, s->fingerprint);
	piece_write(&p, &s->waiting);
	if (p.ends_task)
		return end_task(s, e);
	return s->waiting.size >= CHUNK_SIZE ? flush(s, e) : 0;
}

static int
await_splitter(struct splitter *s, struct error *e)
{
	int status = child_wait(s->pid);

	s->pid = 0;
	if (status == 0)
		return end_task(s, e);
	*e = s->meter->failure;
	return s->meter->failed
	           ? -1
	           : fail(e, FAULT_SYSTEM, "mr-split %s", describe_ending(status).text);
}

static void
on_line(struct words *line, void *splitter)
{
	struct splitter *s = splitter;

	if (s->ended)
		return;
	s->result = line != NULL ? add_piece(s, line, &s->error) : await_splitter(s, &s->error);
	s->ended = line == NULL || s->result < 0;
	if (s->ended)
		s->notify(s->context);
}

int
splitter_start(struct splitter *s, struct event_base *base, uint64_t slots, struct error *e)
{
	const struct place *place = s->ledger->place;
	struct strings argv = {0}, settings = {0};
	int ends[2], meter_fd;

	s->fd = -1;
	s->fingerprint = s->ledger->seeds[PHASE_MAP];
	if ((s->meter = meter_create(&meter_fd, e)) == NULL)
		return -1;
	if (open_pipe(ends, e) == 0) {
		splitter_arguments(place->options, slots, place->directories.items[0],
		                   place->replaces ? place->output : NULL, &argv);
		meter_share(meter_fd, &settings);
		s->pid = child_start(argv.items, (struct streams){-1, ends[1], -1}, &settings, e);
		s->pieces = link_new(base, ends[0], MESSAGE_MOST, on_line, s);
		close(ends[1]);
	}
	close(meter_fd);
	strings_free(&settings);
	strings_free(&argv);
	return s->pid > 0 ? 0 : -1;
}

void
splitter_stop(struct splitter *s)
{
	if (s->meter == NULL)
		return;
	child_end(&s->pid);
	link_free(s->pieces);
	meter_destroy(s->meter);
	close_fd(&s->fd);
	buffer_free(&s->waiting);
}

void
splitter_release(const struct splitter *s, uint32_t task)
{
	char *path =
	    format_string(SPOOL_PATH, s->ledger->place->directories.items[0], (uint64_t)task);

	unlink(path);
	free(path);
}

struct visiting {
	piece_visitor *visit;
	void *context;
};

static int
visit_line(struct words *line, void *visiting, struct error *e)
{
	const struct visiting *v = visiting;
	struct piece p;

	(void)e;
	if (piece_read(line, &p))
		v->visit(&p, v->context);
	return 0;
}

int
visit_pieces(const struct ledger *l, uint32_t task, piece_visitor *visit, void *context,
             struct error *e)
{
	char *path = ledger_pieces_path(l, task);
	int result = read_lines(path, visit_line, &(struct visiting){visit, context}, e);

	free(path);
	return result;
}
