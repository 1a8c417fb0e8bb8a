/* priority.h - a submitted job's rank in its queue. */
#pragma once

#include "base/tsv_line.h"

enum priority {
	PRIORITY_VERY_HIGH,
	PRIORITY_HIGH,
	PRIORITY_NORMAL,
	PRIORITY_LOW,
	PRIORITY_VERY_LOW,
	PRIORITY_COUNT
};
#define PRIORITIES "very-high|high|normal|low|very-low"

extern const char *const priority_names[PRIORITY_COUNT];
