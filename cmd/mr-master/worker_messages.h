/* worker_messages.h - turn what workers say into events for the scheduler. */
#pragma once

#include "actions.h"

/* Its context is the struct actions. */
worker_handler handle_worker_message;
