#include "stores.h"

#include "store/rclone.h"
#include "store/store.h"

int
prepare_stores(const struct plan *plan, const struct watch *watch, struct error *e)
{
	const char *const local[] = {
	    plan->output.path != NULL && store_holds(plan->output.path) ? NULL : plan->output.path,
	    plan->output.reuse, watch->report, watch->counters};

	rclone_follow(&plan->commands.rules.settings);
	for (size_t i = 0; i < LENGTH(local); i++)
		if (local[i] != NULL && store_check_local(local[i], e) < 0)
			return -1;
	return 0;
}
