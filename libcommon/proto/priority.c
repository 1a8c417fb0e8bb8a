#include "proto/priority.h"

const char *const priority_names[PRIORITY_COUNT] = {"very-high", "high", "normal", "low",
                                                    "very-low"};

const char *
priority_name(enum priority priority)
{
	return priority_names[priority];
}

enum priority
take_priority(struct tsv_line *line)
{
	return (enum priority)tsv_take_choice(line, priority_names, LENGTH(priority_names));
}
