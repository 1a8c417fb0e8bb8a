/* option_table.h - what the files that handle options need to know of each. */
#pragma once

#include "cli/options.h"

typedef int option_setter(struct options *o, const struct option_spec *spec, const char *value,
                          struct error *e);

/* Which results an option can change. CHANGES_PARTS: which tasks or parts there are. */
enum effect { CHANGES_NOTHING, CHANGES_PARTS, CHANGES_OUTPUT, CHANGES_REDUCE, CHANGES_MAP };

struct option_spec {
	const char *name;
	char letter;
	const char *argument; /* NULL for a flag */
	option_setter *set;
	size_t field; /* where in struct options the setter puts it */
	unsigned programs, handed_to;
	enum effect effect;
	const char *help;
	uint64_t least, most; /* for numbers */
};

static inline bool
option_is_command(const struct option_spec *spec)
{
	return spec->argument != NULL && strcmp(spec->argument, "CMD") == 0;
}

/* Ends with a row that has no name. */
extern const struct option_spec option_table[];
/* That last row, if no option has the name. */
const struct option_spec *spec_named(const char *name);

/* Why the options cannot go together, or NULL if they can. */
const char *options_conflict(const struct options *o, enum program_mask program);
