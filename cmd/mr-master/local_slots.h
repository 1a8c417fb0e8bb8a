/* local_slots.h - the slots of a job on one machine, whose reducers read the maps' own files. */
#pragma once

#include "workers.h"

void local_slots_open(struct workers *workers);
