/* stores.h - what a job settles about stores before it makes or reads anything. */
#pragma once

#include "plan/watch.h"

/* Point rclone where --env does, and refuse a path to write to that only looks like a store's. */
int prepare_stores(const struct plan *plan, const struct watch *watch, struct error *e) MUST_CHECK;
