#include "task/attempt_trace.h"

#include "task/tracing.h"
#include "trace/dependencies.h"

int
attempt_trace_start(struct tracer *t, const struct attempt *a, struct strings *settings,
                    process_starter *start, void *context, struct error *e)
{
	struct strings own = {0}, made;
	int result;

	if (!a->is_traced || a->why_untraced != NULL)
		return start(context, e);
#ifdef __SANITIZE_ADDRESS__
	/* Our own stages' leak checker would need to trace them. */
	strings_add(settings, "LSAN_OPTIONS=detect_leaks=0");
#else
	(void)settings;
#endif
	made = made_paths(a->plan, a->watch);
	strings_add_all(&own, &a->plan->resources.scratch);
	strings_add(&own, a->assignment.results);
	result = tracer_start(t,
	                      &(struct trace_settings){
	                          {&own, &made, a->assignment.memory / 16, is_clustered(a->plan)},
	                          a->stats->stages,
	                          STATS_STAGES},
	                      start, context, e);
	strings_free(&made);
	strings_free(&own);
	return result;
}

enum ending_kind
attempt_trace_finish(struct tracer *t, const struct attempt *a, enum ending_kind kind,
                     struct error *e)
{
	struct buffer text = {0};

	if (a->is_traced && a->why_untraced != NULL) {
		dependencies_write_unknown(a->why_untraced, &text);
	} else if (t->pid > 0 && tracer_finish(t, &text, e) < 0) {
		/* It is run again, and not counted as a failure. */
		a->stats->failed = a->stats->needs_no_tracer = true;
		a->stats->failure = *e;
		kind = ENDED_KILLED;
	}
	if (kind == ENDED_DONE && a->is_traced &&
	    write_in(a->assignment.results, DEPENDENCIES_NAME, buffer_bytes(&text), e) < 0)
		kind = ENDED_FAILED;
	buffer_free(&text);
	return kind;
}
