/* arguments.h - Hadoop's command lines, as the properties that they set. */
#pragma once

#include "hadoop/properties.h"

struct arguments {
	struct properties properties;
	struct strings variables; /* from -cmdenv */
	bool help, verbose, dry_run;
};

struct hadoop_option;
typedef int hadoop_setter(struct arguments *a, const struct hadoop_option *option,
                          const char *value, struct error *e);

struct hadoop_option {
	const char *name;
	const char *argument; /* NULL for a flag. One that ends in ... takes every word up to the
	                         next option. */
	hadoop_setter *set;   /* NULL if it is ignored */
	const char *property, *other; /* what the setter sets */
	const char *help;
};

/* For tables. set_property also sets the other property, if any, to true. */
hadoop_setter set_property, append_property, load_conf;

/* Both tables end with a row that has no name. Free the arguments even on failure. */
extern const struct hadoop_option generic_options[];
int arguments_parse(struct arguments *a, const struct hadoop_option *own, char *const words[],
                    struct error *e) MUST_CHECK;
void arguments_free(struct arguments *a);
