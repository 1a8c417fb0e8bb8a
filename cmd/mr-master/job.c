#include "job.h"

#include <err.h>
#include <errno.h>
#include <unistd.h>

#include "advice.h"
#include "job_end.h"
#include "master.h"
#include "mr-master/pool/pool_job.h"
#include "mr-master/pool/pool_slots.h"
#include "mr-master/reuse/update.h"
#include "os/child.h"
#include "os/machine.h"
#include "os/signals.h"
#include "plan/sizing.h"
#include "publish.h"
#include "report.h"
#include "ship/shipping.h"
#include "stores.h"

static int
deliver(struct task_table *l, struct error *e)
{
	struct left_out totals;
	bool has_skipped;

	if (total_left_out(l, &totals, e) < 0)
		return -1;
	has_skipped = totals.records + totals.files + totals.tasks > 0;
	if (l->plan->output.path != NULL
	        ? publish(l, has_skipped, e) < 0
	        : has_skipped && list_skipped(l, STDERR_FILENO, "standard error", e) < 0)
		return -1;
	warn_of_left_out(&totals, l->plan);
	return 0;
}

static int
run_in_dirs(struct job_dirs *dirs, int signals, struct ending_of_job *ending, struct error *e)
{
	struct task_table table;
	const struct plan *plan = dirs->plan;
	const struct watch *watch = dirs->watch;
	struct plan localised = plan_new();
	struct watch localised_watch = {0};
	int result = task_table_open(&table, dirs, e);

	if (result == 0 && plan->output.update && update_is_current(&table)) {
		dirs->is_published = true;
		task_table_close(&table, false);
		return 0;
	}
	if (result == 0 && plan->pool.directory != NULL)
		result = pool_job_localise(dirs, &localised, &localised_watch, e);
	else if (result == 0 && ships_files(plan))
		result = ship(plan, watch, dirs->work.directories.items[0],
		              attempts_memory(plan, false), e);
	if (result == 0 && has_own_worker(plan) &&
	    (plan->pool.directory != NULL || ships_files(plan)))
		result =
		    check_shipped_programs(plan->pool.directory != NULL ? &localised : plan,
		                           plan->pool.directory != NULL ? &localised_watch : watch,
		                           dirs->work.directories.items[0], e);
	if (result == 0)
		result = master_run(&table, plan->pool.directory != NULL ? &localised : plan,
		                    plan->pool.directory != NULL ? &localised_watch : watch,
		                    signals, ending, e);
	if (!watch->quiet)
		takeover_print(&table.takeover, table.tasks);
	if (result == 0 && watch->counters != NULL)
		result = write_counters(dirs, e);
	if (result == 0)
		result = deliver(&table, e);
	task_table_close(&table, result == 0);
	plan_free(&localised);
	watch_free(&localised_watch);
	return result;
}

int
run_job(const struct plan *plan, const struct watch *watch, int signals, struct error *e)
{
	const double started = machine_time();
	struct ending_of_job ending = {0};
	struct job_dirs dirs;
	int result = job_dirs_open(&dirs, plan, watch, e) < 0 ? -1
	             : dirs.is_published                      ? 0
	                                 : run_in_dirs(&dirs, signals, &ending, e);
	const char *state = result == 0          ? "succeeded"
	                    : ending.was_killed  ? "killed"
	                    : ending.caught != 0 ? "interrupted"
	                                         : "failed";
	const bool is_silent = result == 0 || ending.caught != 0 || ending.was_killed ||
	                       e->number == EPIPE || e->fault == FAULT_USAGE;

	if (!is_silent && ending.report.size == 0) {
		buffer_set(&ending.report, bytes_of(e->text));
		advise_on_space(&ending.report, e->text);
	}
	if (!is_silent)
		warnx("%s", buffer_string(&ending.report));
	if (plan->pool.directory != NULL)
		pool_slots_end();
	record_end(&dirs, state, result == 0 || ending.was_killed ? "" : e->text);
	if (watch->verbose && result == 0)
		print_summary(&dirs, machine_time() - started);
	if (watch->report != NULL && dirs.journal_fd >= 0 &&
	    !(plan->output.update && dirs.is_published))
		write_report(&dirs);
	if (plan->pool.directory != NULL)
		pool_job_archive(&dirs);
	job_dirs_close(&dirs,
	               result < 0 && job_dirs_stay(&dirs, ending.caught != 0 || ending.cut_short));
	/* A standing master starts an interrupted job again. */
	if (watch->notify != NULL &&
	    !(plan->pool.directory != NULL && result < 0 && ending.caught != 0) &&
	    (result == 0 || e->fault != FAULT_BUSY))
		notify(plan, watch, dirs.job, state, result == 0 ? "" : e->text);
	buffer_free(&ending.report);
	if (result < 0 && ending.caught != 0)
		die_of(ending.caught);
	if (!is_silent || ending.was_killed)
		e->text[0] = '\0';
	return result;
}

int
run_pool_job(struct plan *plan, struct watch *watch, struct error *e)
{
	int signals;

	if (pool_job_enter(plan, watch, e) < 0 || prepare_stores(plan, watch, e) < 0 ||
	    (signals = catch_signals(e)) < 0)
		return -1;
	return run_job(plan, watch, signals, e);
}
