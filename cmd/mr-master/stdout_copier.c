#include "stdout_copier.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/stream.h"
#include "commit.h"
#include "os/scratch.h"
#include "output/output.h"

/* With this much ready for a reader that is still busy, it cannot run dry before more is made. */
#define ENOUGH_FOR_READER (4 * MIB)
/* To run ahead of a slow map saves time, so that may take much more. */
#define MOST_BEHIND_MAP (1 * GIB)
enum { ROUNDS_BEHIND_MAP = 4, TASKS_PER_ROOM_CHECK = 16 };

static void *
copy_batch(void *copier)
{
	struct stdout_copier *c = copier;

	for (size_t i = 0; c->result == 0 && i < c->batch.count; i++) {
		c->result =
		    send_file(c->batch.items[i], STDOUT_FILENO, "standard output", &c->error);
		if (c->removes)
			unlink(c->batch.items[i]);
	}
	eventfd_write(event_get_fd(c->done), 1);
	return NULL;
}

static void
on_copied(evutil_socket_t fd, short what, void *copier)
{
	struct stdout_copier *c = copier;
	eventfd_t count;

	(void)what;
	eventfd_read(fd, &count);
	pthread_join(c->thread, NULL);
	c->busy = false;
	c->batch_size = 0;
	strings_free(&c->batch);
	loop_check(c->loop, c->result, &c->error);
}

int
stdout_copier_open(struct stdout_copier *c, struct loop *loop, struct splitter *splitter,
                   struct error *e)
{
	const struct plan *plan = loop->plan;
	int fd;

	*c = (struct stdout_copier){loop, splitter};
	if (plan->output.path != NULL)
		return 0;
	c->removes =
	    !loop->watch->keep && loop->table->homes[last_phase(loop->table)]->store == NULL;
	c->streams = !loop->watch->keep && plan->reducers == 0;
	widen_pipe(STDOUT_FILENO);
	if ((fd = eventfd(0, EFD_CLOEXEC)) < 0)
		return fail_errno(e, "cannot make an event descriptor");
	c->done = require_memory(event_new(loop->base, fd, EV_READ | EV_PERSIST, on_copied, c));
	event_add(c->done, NULL);
	return 0;
}

void
stdout_copier_note_commit(struct stdout_copier *c, struct attempt_id task, const char *output)
{
	const uint64_t size = task_entry(c->loop->table, task)->output_size;

	if (c->loop->plan->reducers == 0 && !c->loop->watch->keep)
		splitter_release(c->splitter, task.task);
	if (!c->streams || !c->removes)
		return;
	c->waiting_parts++;
	c->waiting_size += size;
	if (c->room == 0 || size > CHUNK_SIZE || task.task % TASKS_PER_ROOM_CHECK == 0)
		c->room = directory_room(output);
}

static void
add_parts(struct stdout_copier *c, struct attempt_id task)
{
	struct task_table *t = c->loop->table;
	const struct assignment a = {task, .partitions = t->partitions, .parts = t->parts_per_task};
	const uint64_t size = task_entry(t, task)->output_size;
	struct paths p = committed_paths(t, task);

	if (is_shared_task(t, task)) {
		char *side_files = format_string("%s" SIDE_FILES, p.results);

		for (uint32_t i = 0; i < partition_count(&a); i++)
			strings_adopt(&c->batch, part_path(side_files, first_partition(&a) + i,
			                                   t->plan->output.compression));
		free(side_files);
	} else {
		strings_add(&c->batch, p.output);
	}
	paths_free(&p);
	if (c->waiting_parts > 0) {
		c->waiting_parts--;
		c->waiting_size -= size;
		c->batch_size += size;
	}
}

/* Until the end, a reducer may have to run again; a map with no reducers never does. */
static int
start_batch(struct stdout_copier *c, struct error *e)
{
	struct task_table *t = c->loop->table;

	for (struct attempt_id task = {last_phase(t), c->next}; task.task < t->tasks[task.phase];
	     c->next = ++task.task) {
		const struct task_entry *entry = task_entry(t, task);

		if (!c->loop->finished &&
		    (task.phase == PHASE_REDUCE || !(entry->committed || entry->abandoned)))
			break;
		if (entry->committed && commit_verify(t, task, e) < 0)
			return -1;
		if (entry->committed)
			add_parts(c, task);
	}
	if (c->batch.count == 0)
		return 0;
	progress_erase(&c->loop->progress);
	c->loop->progress.wanted = c->loop->progress.wanted && !isatty(STDOUT_FILENO);
	if ((errno = pthread_create(&c->thread, NULL, copy_batch, c)) != 0)
		return fail_errno(e, "cannot start a thread");
	c->busy = true;
	return 0;
}

/* The parts may take a third of the room that there would be without them. */
static bool
is_far_behind(const struct stdout_copier *c, uint64_t slots)
{
	return c->waiting_size + c->batch_size > c->room / 2 ||
	       (c->busy && c->waiting_parts >= slots && c->waiting_size >= ENOUGH_FOR_READER) ||
	       (c->waiting_parts >= ROUNDS_BEHIND_MAP * slots &&
	        c->waiting_size >= MOST_BEHIND_MAP);
}

/*
 * Neither wait can last for ever. Maps are held only for a part that is being written or a map that
 * is running, and the splitter only while maps wait.
 */
void
stdout_copier_advance(struct stdout_copier *c)
{
	struct loop *loop = c->loop;
	const uint64_t slots = MAX(sched_slots(loop->sched), loop->slots);
	struct error e;

	if (c->done != NULL && !c->busy && !loop->over)
		loop_check(loop, start_batch(c, &e), &e);
	loop->over |= loop->finished && !c->busy;
	if (!c->streams)
		return;
	POST(loop, EVENT_HELD, .count = is_far_behind(c, slots) ? c->next + !c->busy : 0);
	splitter_limit(c->splitter, sched_maps_begun(loop->sched) + (uint32_t)slots + 1);
}

void
stdout_copier_close(struct stdout_copier *c)
{
	while (c->busy && c->loop->ending->caught == 0)
		event_base_loop(c->loop->base, EVLOOP_ONCE);
	if (c->busy) {
		event_del(c->done);
	} else if (c->done != NULL) {
		strings_free(&c->batch);
		event_free(c->done);
	}
}
