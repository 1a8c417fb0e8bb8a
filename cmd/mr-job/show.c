/* show.c - the verbs that only print. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "verbs.h"

/* The size of the UTF-8 character that text starts with, or 0 if it is not one. */
static size_t
character_size(const uint8_t *text)
{
	const size_t size = text[0] < 0x80   ? 1
	                    : text[0] < 0xc2 ? 0
	                    : text[0] < 0xe0 ? 2
	                    : text[0] < 0xf0 ? 3
	                    : text[0] < 0xf5 ? 4
	                                     : 0;

	for (size_t i = 1; i < size; i++)
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	if ((text[0] == 0xe0 && text[1] < 0xa0) || (text[0] == 0xed && text[1] > 0x9f) ||
	    (text[0] == 0xf0 && text[1] < 0x90) || (text[0] == 0xf4 && text[1] > 0x8f))
		return 0;
	return size;
}

static void
print_json_string(const char *before, const char *text)
{
	printf("%s\"", before);
	for (size_t size; *text != '\0'; text += MAX(size, 1)) {
		size = character_size((const uint8_t *)text);
		if (size == 0 || (uint8_t)*text < ' ' || *text == '"' || *text == '\\')
			printf("\\u%04x", size == 0 ? 0xfffd : (uint8_t)*text);
		else
			fwrite(text, 1, size, stdout);
	}
	putchar('"');
}

static const char *
state_of(const struct history *h, const struct past_attempt *a, const struct outcome *o)
{
	if (summary_counts(&h->summary, a->id))
		return a->run != NULL ? "committed" : "reused";
	return a->ended == NULL        ? "unfinished"
	       : o->kind == ENDED_DONE ? "discarded"
	                               : ending_name(o->kind);
}

static void
print_attempt(const struct request *r, const struct past_attempt *a, bool is_first)
{
	struct buffer scratch = {0}, run = {0};
	struct outcome o = past_outcome(a, &scratch);
	const char *host = a->run != NULL ? past_assignment(a, &run).host : "";
	const bool is_map = a->id.phase == PHASE_MAP;
	const uint64_t in =
	    counters_get(&o.counters, is_map ? MAP_INPUT_BYTES : REDUCE_INPUT_BYTES);
	const uint64_t out =
	    counters_get(&o.counters, is_map ? MAP_OUTPUT_BYTES : REDUCE_OUTPUT_BYTES);
	const double seconds = (double)o.milliseconds / 1000,
	             cpu = (double)o.cpu_milliseconds / 1000;

	if (r->options->json) {
		print_json_string(is_first ? "\n{\"attempt\":" : ",\n{\"attempt\":",
		                  attempt_name(a->id).text);
		print_json_string(",\"state\":", state_of(r->history, a, &o));
		printf(",\"seconds\":%.3f,\"cpu_seconds\":%.3f,\"peak_bytes\":%" PRIu64
		       ",\"bytes_in\":%" PRIu64 ",\"bytes_out\":%" PRIu64,
		       seconds, cpu, o.peak_bytes, in, out);
		print_json_string(",\"host\":", host);
		print_json_string(",\"status\":", o.status);
		print_json_string(",\"cause\":", o.cause);
		putchar('}');
	} else {
		printf("%-16s %-10s %8.2f %8.2f %8.1f %12" PRIu64 " %12" PRIu64 "  %s%s%s\n",
		       attempt_name(a->id).text, state_of(r->history, a, &o), seconds, cpu,
		       (double)o.peak_bytes / MIB, in, out, SHOW(host), *host != '\0' ? "  " : "",
		       *o.cause != '\0' ? o.cause : SHOW(o.status));
	}
	counters_free(&o.counters);
	buffer_free(&scratch);
	buffer_free(&run);
}

int
show_status(const struct request *r, struct error *e)
{
	const struct history *h = r->history;
	size_t shown = 0;

	(void)e;
	if (r->options->json) {
		print_json_string("{\"job\":", h->job);
		print_json_string(",\"state\":", h->state);
		print_json_string(",\"cause\":", h->cause);
		printf(",\"attempts\":[");
	} else {
		printf("job %s %s%s%s\n%-16s %-10s %8s %8s %8s %12s %12s\n", h->job, h->state,
		       *h->cause != '\0' ? ": " : "", h->cause, "attempt", "state", "seconds",
		       "cpu", "peak MiB", "bytes in", "bytes out");
	}
	for (size_t i = 0; i < h->count; i++)
		if (attempt_matches(&h->attempts[i], r->name))
			print_attempt(r, &h->attempts[i], shown++ == 0);
	if (r->options->json)
		printf("]}\n");
	return 0;
}

static void
print_json_counters(const struct counters *c)
{
	putchar('{');
	for (size_t i = 0; i < c->count; i++) {
		const bool opens_group =
		    i == 0 || strcmp(c->counts[i].group, c->counts[i - 1].group) != 0;

		if (opens_group)
			print_json_string(i > 0 ? "},\n" : "", c->counts[i].group);
		print_json_string(opens_group ? ":{" : ",", c->counts[i].name);
		printf(":%" PRId64, c->counts[i].value);
	}
	printf("%s}\n", c->count > 0 ? "}" : "");
}

int
show_counters(const struct request *r, struct error *e)
{
	const struct history *h = r->history;
	struct outcome last = {0};
	struct buffer scratch = {0};

	(void)e;
	for (size_t i = h->count; r->name != NULL && scratch.data == NULL && i-- > 0;)
		if (attempt_matches(&h->attempts[i], r->name))
			last = past_outcome(&h->attempts[i], &scratch);
	if (r->options->json)
		print_json_counters(r->name != NULL ? &last.counters : &h->summary.counters);
	else if (r->name != NULL)
		counters_print(&last.counters, stdout);
	else
		summary_print(&h->summary, stdout);
	counters_free(&last.counters);
	buffer_free(&scratch);
	return 0;
}

static int
print_log(const struct request *r, const struct assignment *a, const char *ending, struct error *e)
{
	char *path = format_string("%s%s", a->work, ending);
	int result = 0;

	if (access(path, F_OK) == 0) {
		if (r->name == NULL || strchr(r->name, '.') == NULL ||
		    strcmp(ending, LOG_ENDING) != 0)
			printf("==> %s%s <==\n", attempt_name(a->id).text, ending);
		fflush(stdout);
		result = send_file(path, STDOUT_FILENO, "standard output", e);
	}
	free(path);
	return result;
}

int
show_logs(const struct request *r, struct error *e)
{
	struct buffer scratch = {0};
	int result = 0;

	for (size_t i = 0; result == 0 && i < r->history->count; i++) {
		const struct past_attempt *past = &r->history->attempts[i];
		struct assignment a;

		if (past->run == NULL || !attempt_matches(past, r->name))
			continue;
		a = past_assignment(past, &scratch);
		result =
		    print_log(r, &a, LOG_ENDING, e) < 0 ? -1 : print_log(r, &a, DEBUG_ENDING, e);
	}
	buffer_free(&scratch);
	return result;
}
