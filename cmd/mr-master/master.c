#include "master.h"

#include "base/memory.h"
#include "os/signals.h"
#include "plan/sizing.h"
#include "state.h"
#include "status/page.h"

enum { TICK_MILLISECONDS = 100, TICKS_PER_LIVE = 3 };

/* Would a command or the output mind that tasks are shared? */
static bool
needs_task_for_each_partition(const struct plan *plan)
{
	return plan->commands.reducer != NULL || plan->commands.combiner != NULL ||
	       plan->output.by_key || plan->output.no_empty_parts ||
	       plan->faults.max_failed[PHASE_REDUCE] > 0 || plan->output.resume;
}

/* Many small partitions share reduce tasks, since each task costs as much as several of them. */
static void
count_reducers(struct task_table *l, uint64_t input_size, uint64_t slots)
{
	enum { MANY = 64, SMALL = 2 * MIB, TASKS_LEAST = 8, TASK_SIZE = 16 * MIB };
	const struct plan *plan = l->plan;
	const uint64_t size_each = input_size / l->partitions + 1, tasks = MAX(slots, TASKS_LEAST);
	/* A mapper may make far more than it reads, and then every slot of a cluster is needed. */
	const bool may_idle_slots = plan->commands.mappers.count > 0 &&
	                            (is_clustered(plan) || plan->pool.directory != NULL);

	if (plan->reducers == 0)
		return;
	if (l->partitions >= MAX(MANY, tasks) && size_each <= SMALL && !may_idle_slots &&
	    !needs_task_for_each_partition(plan))
		l->parts_per_task = (uint32_t)MIN(l->partitions / tasks, TASK_SIZE / size_each);
	l->tasks[PHASE_REDUCE] = (l->partitions - 1) / l->parts_per_task + 1;
}

static void
on_pieces(void *master)
{
	struct master *m = master;
	struct task_table *l = m->table;
	const bool is_auto = m->plan->reducers == REDUCERS_AUTO;

	master_check(m, m->splitter.result, &m->splitter.error);
	/* A map must know the number of partitions. */
	if (is_auto && !m->splitter.ended)
		return;
	l->partitions = partitions_for(m->plan, m->splitter.total_size);
	for (; m->maps_added < l->tasks[PHASE_MAP]; m->maps_added++) {
		const struct task_entry *map = &l->entries[PHASE_MAP][m->maps_added];

		m->backlog.has_far_input |= map->host > OWN_HOST;
		master_post_event(m, (struct sched_event){EVENT_MAP_ADDED, .size = map->size,
		                                          .host = map->host,
		                                          .rack = host_rack(&m->hosts, map->host),
		                                          .needs_host = map->host > OWN_HOST});
	}
	if ((m->input_ended = m->splitter.ended)) {
		struct error e;

		count_reducers(l, m->splitter.total_size, m->slots);
		master_check(m, splitter_check_reducers(l, &e), &e);
		master_post_event(
		    m, (struct sched_event){EVENT_INPUT_ENDED, .count = l->tasks[PHASE_REDUCE]});
	}
	master_advance(m);
}

static void
on_tick(evutil_socket_t fd, short what, void *master)
{
	const double seconds = TICK_MILLISECONDS / 1000.0;
	struct master *m = master;
	struct error e;

	(void)fd, (void)what;
	if (m->over)
		return;
	workers_watch(m, seconds);
	if (is_clustered(m->plan))
		master_check(m, cluster_tend(m, &e) < 0 ? -1 : cluster_watch(m, seconds, &e), &e);
	if (!m->finished && m->progress.wanted) {
		const struct job_progress progress = master_progress(m);

		progress_draw(&m->progress, &progress);
	}
	if (m->ticks++ % TICKS_PER_LIVE == 0 &&
	    (m->plan->pool.directory != NULL || m->watch->http != NULL))
		live_write(m);
	pool_slots_report(m);
	master_advance(m);
}

static void
on_signal(evutil_socket_t fd, short what, void *master)
{
	struct master *m = master;
	struct error e;

	(void)what;
	for (int caught; (caught = next_signal(fd)) != 0;)
		if (caught != SIGCHLD)
			m->ending->caught = caught;
	if (m->ending->caught != 0)
		master_check(m, fail(&e, FAULT_SYSTEM, "interrupted"), &e);
	master_advance(m);
}

static void
on_copied(evutil_socket_t fd, short what, void *master)
{
	struct master *m = master;
	struct error e;

	(void)fd, (void)what;
	master_check(m, stdout_copier_await(m->copier, &e), &e);
	m->backlog.queued_size = 0;
	if (!m->over)
		master_check(m, master_copy_parts(m, &e), &e);
	master_advance(m);
}

static int
begin(struct master *m, struct error *e)
{
	if (m->plan->pool.directory != NULL)
		pool_slots_open(m);
	backlog_regulate(m);
	if (hosts_open(&m->hosts, m->plan->cluster.racks, e) < 0 ||
	    (is_clustered(m->plan) && cluster_open(m, e) < 0) ||
	    splitter_start(&m->splitter, e) < 0)
		return -1;
	if (m->watch->http != NULL &&
	    (m->page = page_start(m->watch->http, false, job_dirs_status_directory(m->table->dirs),
	                          e)) < 0)
		return -1;
	return has_own_worker(m->plan) ? workers_start_own(m, e) : 0;
}

static void
end(struct master *m)
{
	const bool cut_short = m->ending->caught != 0 || m->ending->cut_short;

	progress_erase(&m->progress);
	/* The task that has failed a job would count as finished. */
	if (m->result == 0)
		pool_slots_report(m);
	if (m->ticks > 0)
		live_remove(m);
	splitter_stop(&m->splitter);
	cluster_stop_listening(&m->cluster);
	workers_stop(m, m->result < 0 && job_dirs_stay(m->table->dirs, cut_short));
	workers_free(&m->workers);
	cluster_close(&m->cluster);
	pool_slots_close(&m->pool_slots);
	child_end(&m->page);
	if (m->adopts)
		end_children(NULL, NULL);
	hosts_free(&m->hosts);
}

static void
loop(struct master *m, int signals)
{
	const struct timeval tick = {0, (suseconds_t)TICK_MILLISECONDS * 1000};
	struct event *events[] = {event_new(m->base, -1, EV_PERSIST, on_tick, m),
	                          event_new(m->base, signals, EV_READ | EV_PERSIST, on_signal, m),
	                          event_new(m->base, m->copier != NULL ? m->copier->done : -1,
	                                    EV_READ | EV_PERSIST, on_copied, m)};
	struct error e;

	for (size_t i = 0; i < LENGTH(events) - (m->copier == NULL); i++)
		event_add(events[i], i == 0 ? &tick : NULL);
	master_check(m, begin(m, &e), &e);
	if (!m->over)
		event_base_dispatch(m->base);
	end(m);
	/* A part that has been begun is finished, so that standard output does not end mid-line. */
	event_del(events[0]);
	on_signal(signals, EV_READ, m);
	while (m->copier != NULL && m->copier->busy && m->ending->caught == 0)
		event_base_loop(m->base, EVLOOP_ONCE);
	for (size_t i = 0; i < LENGTH(events); i++)
		event_free(events[i]);
}

int
master_run(struct task_table *table, const struct plan *own_plan, const struct watch *own_watch,
           int signals, struct ending_of_job *ending, struct error *e)
{
	/* Static, since after a signal its thread may be blocked until the process ends. */
	static struct stdout_copier copier;
	const struct plan *plan = table->plan;
	const struct sched_policy policy = {
	    {(uint32_t)plan->faults.attempts[PHASE_MAP],
	     (uint32_t)plan->faults.attempts[PHASE_REDUCE]},
	    {plan->faults.speculation[PHASE_MAP] == TOGGLE_ON,
	     plan->faults.speculation[PHASE_REDUCE] == TOGGLE_ON},
	    {plan->faults.max_failed[PHASE_MAP], plan->faults.max_failed[PHASE_REDUCE]},
	    {plan->faults.skip_bad > 0 && plan->faults.skip_bad_in != PHASE_REDUCE,
	     plan->faults.skip_bad > 0 && plan->faults.skip_bad_in != PHASE_MAP},
	    is_clustered(plan),
	    /* Whether an earlier run has made a part is known only once every map is in.
	     * In a pool, a slot that only waits is another job's loss. */
	    table->dirs->resumed || plan->pool.directory != NULL ? 100 : plan->cluster.slow_start,
	    plan->pool.directory != NULL};
	const uint64_t slots = job_slots(plan);
	struct master m = {plan,
	                   table->watch,
	                   table,
	                   .splitter = {table, &m.hosts, slots, on_pieces, &m},
	                   .own_plan = own_plan,
	                   .own_watch = own_watch,
	                   .progress = progress_for(table->watch),
	                   .slots = slots,
	                   .copier = plan->output.path == NULL ? &copier : NULL,
	                   .error = e,
	                   .ending = ending};

	if (m.copier != NULL &&
	    stdout_copier_open(
	        &copier, !table->watch->keep && (plan->output.reuse == NULL || plan->reducers > 0),
	        e) < 0)
		return -1;
	if ((m.splitter.base = m.base = event_base_new()) == NULL)
		return fail(e, FAULT_SYSTEM, "cannot start an event loop");
	/* Children from before our exec, as of a shell's <(...), are not ours to end. */
	if ((m.adopts = !has_children()))
		adopt_orphans();
	m.sched = sched_new(&policy);
	loop(&m, signals);
	sched_free(m.sched);
	event_base_free(m.base);
	buffer_free(&m.latest.text);
	buffer_free(&m.last_abandoned.text);
	buffer_free(&m.progress.status);
	return m.result;
}
