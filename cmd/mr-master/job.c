#include "job.h"

#include <err.h>
#include <errno.h>
#include <unistd.h>

#include "advice.h"
#include "base/child.h"
#include "base/machine.h"
#include "base/signals.h"
#include "epilogue.h"
#include "job/shipping.h"
#include "lease.h"
#include "master.h"
#include "publish.h"
#include "report.h"
#include "shares.h"
#include "stores.h"
#include "tenancy.h"
#include "update.h"

static int
deliver(struct ledger *l, struct error *e)
{
	struct left_out totals;
	bool has_skipped;

	if (total_left_out(l, &totals, e) < 0)
		return -1;
	has_skipped = totals.records + totals.files + totals.tasks > 0;
	if (l->options->output != NULL
	        ? publish(l, has_skipped, e) < 0
	        : has_skipped && list_skipped(l, STDERR_FILENO, "standard error", e) < 0)
		return -1;
	warn_of_left_out(&totals, l->options);
	return 0;
}

static int
run_in_place(struct place *place, int signals, struct ending_of_job *ending, struct error *e)
{
	struct ledger ledger;
	const struct options *o = place->options;
	struct options localised = options_new();
	int result = ledger_open(&ledger, place, e);

	if (result == 0 && o->update && update_is_current(&ledger)) {
		place->is_published = true;
		ledger_close(&ledger, false);
		return 0;
	}
	if (result == 0 && o->tenant != NULL)
		result = tenancy_localise(place, &localised, e);
	else if (result == 0 && ships_files(o))
		result = ship(o, place->work.directories.items[0], attempts_memory(o, false), e);
	if (result == 0 && has_own_worker(o) && (o->tenant != NULL || ships_files(o)))
		result = check_shipped_programs(o->tenant != NULL ? &localised : o,
		                                place->work.directories.items[0], e);
	if (result == 0)
		result =
		    master_run(&ledger, o->tenant != NULL ? &localised : o, signals, ending, e);
	if (!o->quiet)
		takeover_print(&ledger.takeover, ledger.tasks);
	if (result == 0 && o->counters != NULL)
		result = write_counters(place, e);
	if (result == 0)
		result = deliver(&ledger, e);
	ledger_close(&ledger, result == 0);
	options_free(&localised);
	return result;
}

int
run_job(const struct options *o, int signals, struct error *e)
{
	const double started = machine_time();
	struct ending_of_job ending = {0};
	struct place place;
	int result = place_open(&place, o, e) < 0 ? -1
	             : place.is_published         ? 0
	                                          : run_in_place(&place, signals, &ending, e);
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
	if (o->tenant != NULL)
		lease_end();
	record_end(&place, state, result == 0 || ending.was_killed ? "" : e->text);
	if (o->verbose && result == 0)
		print_summary(&place, machine_time() - started);
	if (o->report != NULL && place.journal_fd >= 0 && !(o->update && place.is_published))
		write_report(&place);
	if (o->tenant != NULL)
		tenancy_archive(&place);
	place_close(&place,
	            result < 0 && place_stays(&place, ending.caught != 0 || ending.cut_short));
	/* A standing master starts an interrupted job again. */
	if (o->notify != NULL && !(o->tenant != NULL && result < 0 && ending.caught != 0) &&
	    (result == 0 || e->fault != FAULT_BUSY))
		notify(o, place.job, state, result == 0 ? "" : e->text);
	buffer_free(&ending.report);
	if (result < 0 && ending.caught != 0)
		die_of(ending.caught);
	if (!is_silent || ending.was_killed)
		e->text[0] = '\0';
	return result;
}

int
run_as_tenant(const struct options *ours, struct error *e)
{
	struct options job;
	int result =
	    tenancy_enter(ours, &job, e) < 0 || prepare_stores(&job, e) < 0 ? -1 : catch_signals(e);

	if (result >= 0)
		result = run_job(&job, result, e);
	options_free(&job);
	return result;
}
