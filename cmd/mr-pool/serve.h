/* serve.h - take the state's lock, listen, and run the loop. */
#pragma once

#include "plan/plan.h"
#include "pool/settings.h"

/* The plan gives the pool's own resources. http is NULL, or the address of the status page. */
int pool_serve(const struct pool_settings *settings, const struct plan *plan,
               const struct strings *addresses, const char *http, struct error *e) MUST_CHECK;
