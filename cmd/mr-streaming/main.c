/* mr-streaming - run a Hadoop Streaming command line. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/program.h"
#include "hadoop/front.h"

/* Most setters need only some of their parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define MAPPER "stream.map.streamprocessor"
#define COMBINER "stream.combine.streamprocessor"
#define REDUCER "stream.reduce.streamprocessor"
#define AGGREGATE "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorReducer"
/* The paths that -file gave. */
#define SHIPPED "stream.shipped.files"

static int
set_actor(struct arguments *a, const struct hadoop_option *option, const char *value,
          struct error *e)
{
	for (size_t i = 0; i < a->properties.count; i++)
		if (a->properties.all[i].rank == FROM_OPTION &&
		    (strcmp(a->properties.all[i].name, option->property) == 0))
			return fail(e, FAULT_USAGE, "-%s is given twice", option->name);
	if (strcmp(option->property, MAPPER) != 0 && strcasecmp(value, "aggregate") == 0)
		value = AGGREGATE;
	properties_set(&a->properties, option->property,
	               is_class_name(value) && access(value, F_OK) < 0 ? "" : value, FROM_OPTION);
	if (*property_raw(&a->properties, option->property) == '\0')
		properties_set(&a->properties, option->other, value, FROM_OPTION);
	return 0;
}

static int
add_file(struct arguments *a, const struct hadoop_option *option, const char *value,
         struct error *e)
{
	if (strpbrk(value, ",#") != NULL)
		return fail(e, FAULT_USAGE,
		            "%s: -file takes one path with no #name; -files takes a list",
		            SHOW(value));
	properties_append(&a->properties, SHIPPED, value);
	return append_property(a, option, value, e);
}

static int
add_cached(struct arguments *a, const struct hadoop_option *option, const char *value,
           struct error *e)
{
	return strchr(value, '#') != NULL
	           ? append_property(a, option, value, e)
	           : fail(e, FAULT_USAGE, "-%s needs URI#NAME", option->name);
}

static int
add_variable_option(struct arguments *a, const struct hadoop_option *option, const char *value,
                    struct error *e)
{
	strings_add(&a->variables, value);
	return value[0] != '=' && strchr(value, '=') != NULL
	           ? 0
	           : fail(e, FAULT_USAGE, "-cmdenv needs NAME=VALUE, not \"%s\"", SHOW(value));
}

static int
set_jobconf(struct arguments *a, const struct hadoop_option *option, const char *value,
            struct error *e)
{
	properties_assign(&a->properties, value, FROM_JOBCONF);
	return 0;
}

static int
set_io(struct arguments *a, const struct hadoop_option *option, const char *value, struct error *e)
{
	static const char *const pipes[] = {"stream.map.input", "stream.map.output",
	                                    "stream.reduce.input", "stream.reduce.output"};

	for (size_t i = 0; i < LENGTH(pipes); i++)
		properties_set(&a->properties, pipes[i], value, FROM_OPTION);
	return 0;
}

static int
set_reader(struct arguments *a, const struct hadoop_option *option, const char *value,
           struct error *e)
{
	char *copy = copy_string(value), *rest = copy;

	properties_set(&a->properties, "stream.recordreader.class", strsep(&rest, ","),
	               FROM_OPTION);
	while (rest != NULL) {
		char *assignment = format_string("stream.recordreader.%s", strsep(&rest, ","));

		properties_assign(&a->properties, assignment, FROM_OPTION);
		free(assignment);
	}
	free(copy);
	return 0;
}

/* A command that starts with the path of a file that -file ships runs the task's copy. */
static void
use_shipped_program(struct properties *p, const char *name)
{
	const char *command = property(p, name, "");
	const struct bytes program = {command, strcspn(command, " ")};
	struct strings paths = {0};

	split_list(property(p, SHIPPED, ""), &paths);
	for (size_t i = 0; i < paths.count; i++)
		if (bytes_equal(bytes_of(paths.items[i]), program)) {
			properties_set(p, name,
			               command + (basename(paths.items[i]) - paths.items[i]),
			               FROM_OPTION);
			break;
		}
	strings_free(&paths);
}

static int
finish(struct arguments *a, struct error *e)
{
	struct properties *p = &a->properties;

	if (strcmp(property(p, REDUCER, ""), "NONE") == 0)
		properties_set(p, "mapreduce.job.reduces", "0", FROM_OPTION);
	use_shipped_program(p, MAPPER);
	use_shipped_program(p, COMBINER);
	use_shipped_program(p, REDUCER);
	return 0;
}

static const struct hadoop_option options[] = {
    {"input", "PATH...", append_property, "mapreduce.input.fileinputformat.inputdir", NULL,
     "files, directories or patterns"},
    {"output", "DIR", set_property, "mapreduce.output.fileoutputformat.outputdir", NULL,
     "must not exist"},
    {"mapper", "CMD", set_actor, MAPPER, "mapred.mapper.class",
     "a command, or one of Hadoop's classes"},
    {"combiner", "CMD", set_actor, COMBINER, "mapred.combiner.class", "the same"},
    {"reducer", "CMD", set_actor, REDUCER, "mapred.reducer.class",
     "the same, or NONE, or aggregate"},
    {"numReduceTasks", "N", set_property, "mapreduce.job.reduces", NULL,
     "1 by default; 0 for no sort"},
    {"file", "PATH...", add_file, "tmpfiles", NULL, "put a file in each task's directory"},
    {"cmdenv", "NAME=VALUE", add_variable_option, NULL, NULL, "set a variable for the commands"},
    {"inputformat", "CLASS", set_property, "mapred.input.format.class", NULL,
     "TextInputFormat, NLineInputFormat and more"},
    {"inputreader", "CLASS,K=V", set_reader, NULL, NULL},
    {"outputformat", "CLASS", set_property, "mapred.output.format.class", NULL},
    {"partitioner", "CLASS", set_property, "mapred.partitioner.class", NULL,
     "HashPartitioner, KeyFieldBasedPartitioner"},
    {"io", "ID", set_io, NULL, NULL},
    {"lazyOutput", NULL, set_property, "mr.output.lazy", NULL},
    {"mapdebug", "CMD", set_property, "mapreduce.map.debug.script", NULL},
    {"reducedebug", "CMD", set_property, "mapreduce.reduce.debug.script", NULL},
    {"cacheFile", "URI#NAME", add_cached, "mapreduce.job.cache.files"},
    {"cacheArchive", "URI#NAME", add_cached, "mapreduce.job.cache.archives"},
    {"jobconf", "NAME=VALUE", set_jobconf},
    {"additionalconfspec", "FILE", load_conf},
    {"dfs", "URI", set_property, "fs.defaultFS"},
    {"background"},
    {"debug"},
    {NULL},
};

int
main(int argc, char *argv[])
{
	static const struct front front = {
	    "streaming",
	    "[GENERIC OPTION...] -input PATH -output DIR [OPTION...]",
	    "Run a Hadoop Streaming job through mr-master, and make the same part files.",
	    "mr-streaming -input logs -output out -mapper 'cut -f2' -reducer 'uniq -c'",
	    options,
	    finish};

	(void)argc;
	prepare_process();
	return front_main(&front, argv);
}
