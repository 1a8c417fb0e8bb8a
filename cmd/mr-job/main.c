/* mr-job - look into a kept job, and run its attempts again. */
#include "job/program.h"
#include "verbs.h"

static int
run(struct options *o, struct error *e)
{
	static const char *const names[] = {"status", "counters", "logs", "rerun"};
	static verb *const verbs[] = {show_status, show_counters, show_logs, rerun};
	const struct strings *words = &o->operands;
	const size_t chosen =
	    words->count > 0 ? find_choice(words->items[0], names, LENGTH(names)) : LENGTH(names);
	struct history history;
	struct request request;
	bool found = false;
	int result;

	if (chosen == LENGTH(names) || words->count < 2 || words->count > 3)
		return fail(e, FAULT_USAGE,
		            "expected status, counters, logs or rerun, and then a job's directory");
	request = (struct request){o, words->items[1], words->items[2], &history};
	result = history_load(&history, request.directory, e);
	for (size_t i = 0; i < history.count; i++)
		found |= attempt_matches(&history.attempts[i], request.name);
	if (result == 0 && request.name != NULL && !found)
		result = fail(e, FAULT_DATA,
		              "the job has no task or attempt %s; mr-job status lists them",
		              SHOW(request.name));
	if (result == 0)
		result = verbs[chosen](&request, e);
	history_free(&history);
	return result;
}

int
main(int argc, char *argv[])
{
	static const struct program program = {
	    JOB,
	    "status|counters|logs|rerun DIR [ATTEMPT] [OPTION...]",
	    "Look into a job that mr-master --keep has kept, or run one of its attempts again.",
	    "mr-job rerun /tmp/mr-job-6f1c0e55a7d2b943 map-00003.0",
	    true,
	    run};

	return program_main(&program, argc, argv);
}
