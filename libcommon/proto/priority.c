#include "proto/priority.h"

const char *const priority_names[PRIORITY_COUNT] = {"very-high", "high", "normal", "low",
                                                    "very-low"};
