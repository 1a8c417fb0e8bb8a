#include "stores.h"

#include "store/rclone.h"
#include "store/store.h"

int
prepare_stores(const struct options *o, struct error *e)
{
	const char *const local[] = {o->output != NULL && store_holds(o->output) ? NULL : o->output,
	                             o->reuse, o->report, o->counters};

	rclone_follow(&o->rules.settings);
	for (size_t i = 0; i < LENGTH(local); i++)
		if (local[i] != NULL && store_check_local(local[i], e) < 0)
			return -1;
	return 0;
}
