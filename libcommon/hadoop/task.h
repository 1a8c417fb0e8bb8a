/*
 * task.h - the filter that stands between mr and a Hadoop job's mapper, combiner or reducer.
 * mr-master runs it as a command, and it learns from the environment which attempt it is.
 */
#pragma once

#include "hadoop/setup.h"

/* Counters that only a task can know. Its translator prefers them to mr's own. */
#define FRAMEWORK_GROUP "Map-Reduce Framework"

struct hadoop_task {
	const struct setup *setup;
	struct properties *properties; /* with those of the attempt */
	enum role role;
	struct strings settings; /* the attempt's properties, for the environment */
	char *part_path;
	uint64_t output_count;
};

/* Runs a Pipes program over a task's input, and collects what it emits. */
typedef int pipes_runner(struct hadoop_task *t, struct pairs *input, struct error *e);

/* run_pipes is NULL in a program that has no Pipes jobs. */
int task_run(struct properties *p, enum role role, pipes_runner *run_pipes, struct error *e)
    MUST_CHECK;
int task_collect(struct hadoop_task *t, struct pairs *output, struct error *e) MUST_CHECK;
/* Print a reporter line. */
void task_report(const struct hadoop_task *t, const char *format, ...) PRINTF(2);
/* Replace a program's name by its path, as Hadoop finds it: here or in the caller's directory,
 * where it is made executable, or on PATH. */
int find_program(const struct hadoop_task *t, char **name, struct error *e) MUST_CHECK;
