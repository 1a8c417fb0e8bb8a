/* overview.c - a standing master's jobs, queues and workers, as text, JSON and metrics. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "verbs.h"

enum { TEXTS_MOST = 6, NUMBERS_MOST = 4 };
enum kind { JOBS, QUEUES, WORKERS, KIND_COUNT };
enum { ID, USER, NAME, STATE, PRIORITY, QUEUE };
enum { JOB_SLOTS, SUBMITTED, STARTED, ENDED };
enum { SLOTS, TAKEN, MEMORY };

/* The columns of each kind of row, by their names in JSON. */
static const struct columns {
	const char *texts[TEXTS_MOST + 1], *numbers[NUMBERS_MOST + 1];
} columns[] = {
    [JOBS] = {{"job", "user", "name", "state", "priority", "queue"},
              {"slots", "submitted", "started", "ended"}},
    [QUEUES] = {{"queue"}, {"jobs", "slots", "share"}},
    [WORKERS] = {{"worker", "user"}, {"slots", "taken", "memory"}},
};

struct row {
	uint64_t numbers[NUMBERS_MOST];
	enum job_state state;
	struct job_progress progress;
	struct strings texts;
};

struct overview {
	struct name policy;
	struct row *rows[KIND_COUNT];
	size_t counts[KIND_COUNT];
};

static void
overview_free(struct overview *v)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		for (size_t i = 0; i < v->counts[kind]; i++)
			strings_free(&v->rows[kind][i].texts);
		free(v->rows[kind]);
	}
	*v = (struct overview){0};
}

static void
add_row(struct overview *v, enum kind kind, const char *const texts[TEXTS_MOST], struct row row)
{
	for (size_t i = 0; columns[kind].texts[i] != NULL; i++)
		strings_add(&row.texts, texts[i]);
	APPEND(v->rows[kind], v->counts[kind], row);
}

static void
add_line(const struct to_client *m, void *overview)
{
	struct overview *v = overview;
	const struct job_row *j = &m->job;
	const struct group_row *g = &m->group;
	const struct worker_row *w = &m->worker;

	if (m->kind == TO_CLIENT_VERSION)
		overview_free(v);
	else if (m->kind == TO_CLIENT_POLICY)
		snprintf(v->policy.text, sizeof v->policy.text, "%s", m->policy);
	else if (m->kind == TO_CLIENT_GROUP)
		add_row(v, QUEUES, (const char *[TEXTS_MOST]){g->queue},
		        (struct row){{g->jobs, g->slots, g->share}});
	else if (m->kind == TO_CLIENT_WORKER)
		add_row(v, WORKERS, (const char *[TEXTS_MOST]){w->worker, w->user},
		        (struct row){{w->slots, w->taken, w->memory}});
	else if (m->kind == TO_CLIENT_JOB)
		add_row(v, JOBS,
		        (const char *[]){j->job, j->user, j->name, job_state_names[j->state],
		                         priority_names[j->priority], j->queue},
		        (struct row){
		            {j->slots, j->submitted, j->started, j->ended}, j->state, j->progress});
}

static int
with_overview(const struct verb_call *r,
              void (*print)(const struct verb_call *, const struct overview *), struct error *e)
{
	struct overview v = {0};
	int result = client_ask(r->client, (struct from_client){FROM_CLIENT_OVERVIEW},
	                        (struct answer_handler){r->to, add_line, &v}, e);

	if (result == 0)
		print(r, &v);
	overview_free(&v);
	return result;
}

static void
print_json(const struct overview *v, enum kind kind, const char *after, FILE *to)
{
	const struct columns *names = &columns[kind];

	putc('[', to);
	for (size_t i = 0; i < v->counts[kind]; i++) {
		const struct row *row = &v->rows[kind][i];

		for (size_t k = 0; k < row->texts.count; k++) {
			json_string(to, k > 0 ? "," : i > 0 ? ",\n{" : "\n{", names->texts[k]);
			json_string(to, ":", row->texts.items[k]);
		}
		for (size_t k = 0; names->numbers[k] != NULL; k++)
			fprintf(to, ",\"%s\":%" PRIu64, names->numbers[k], row->numbers[k]);
		if (kind == JOBS)
			progress_print_json(&row->progress, to);
		putc('}', to);
	}
	fprintf(to, "]%s", after);
}

static void
print_jobs(const struct verb_call *r, const struct overview *v)
{
	if (r->settings->json) {
		print_json(v, JOBS, "\n", r->to);
		return;
	}
	fprintf(r->to, "%-16s %-9s %-10s %-10s %-9s %5s %4s %6s  %s\n", "job", "state", "user",
	        "queue", "priority", "slots", "map", "reduce", "name");
	for (size_t i = 0; i < v->counts[JOBS]; i++) {
		const struct row *job = &v->rows[JOBS][i];
		char *const *texts = job->texts.items;

		fprintf(
		    r->to, "%-16s %-9s %-10s %-10s %-9s %5" PRIu64 " %3d%% %5d%%  %s\n", texts[ID],
		    texts[STATE], SHOW(texts[USER]), SHOW(texts[QUEUE]), texts[PRIORITY],
		    job->numbers[JOB_SLOTS], (int)(100 * job->progress.phases[PHASE_MAP].fraction),
		    (int)(100 * job->progress.phases[PHASE_REDUCE].fraction), SHOW(texts[NAME]));
	}
}

static void
print_workers(const struct verb_call *r, const struct overview *v)
{
	if (r->settings->json) {
		print_json(v, WORKERS, "\n", r->to);
		return;
	}
	fprintf(r->to, "%-24s %-10s %5s %5s %10s\n", "worker", "user", "slots", "taken",
	        "memory MiB");
	for (size_t i = 0; i < v->counts[WORKERS]; i++) {
		const struct row *w = &v->rows[WORKERS][i];

		fprintf(r->to, "%-24s %-10s %5" PRIu64 " %5" PRIu64 " %10" PRIu64 "\n",
		        SHOW(w->texts.items[ID]), SHOW(w->texts.items[USER]), w->numbers[SLOTS],
		        w->numbers[TAKEN], (uint64_t)(w->numbers[MEMORY] / MIB));
	}
}

static void
print_pool(const struct verb_call *r, const struct overview *v)
{
	json_string(r->to, "{\"policy\":", v->policy.text);
	fputs(",\n\"queues\":", r->to);
	print_json(v, QUEUES, ",\n\"workers\":", r->to);
	print_json(v, WORKERS, ",\n\"jobs\":", r->to);
	print_json(v, JOBS, "}\n", r->to);
}

/* Two workers may have one name, so each has its position in the list as a label too. */
static void
print_gauges(const struct overview *v, enum kind kind, FILE *to)
{
	const struct columns *names = &columns[kind];

	for (size_t k = 0; names->numbers[k] != NULL; k++) {
		char *name = format_string("mr_%s_%s", names->texts[0], names->numbers[k]);

		metric_describe(to, name, "As in pool.json.");
		for (size_t i = 0; i < v->counts[kind]; i++) {
			struct name position;

			snprintf(position.text, sizeof position.text, "%zu", i);
			metric_print(to, name, (double)v->rows[kind][i].numbers[k], names->texts[0],
			             v->rows[kind][i].texts.items[0],
			             kind == WORKERS ? "number" : NULL, position.text, NULL);
		}
		free(name);
	}
}

static void
print_metrics(const struct verb_call *r, const struct overview *v)
{
	uint64_t counts[JOB_STATE_COUNT] = {0};
	size_t running = 0;

	for (size_t i = 0; i < v->counts[JOBS]; i++) {
		const struct row *job = &v->rows[JOBS][i];

		counts[job->state]++;
		if (job->state == JOB_RUNNING)
			progress_print_metrics(&job->progress, job->texts.items[ID], running++ == 0,
			                       r->to);
	}
	metric_describe(r->to, "mr_jobs", "Jobs in the queue and the history.");
	for (enum job_state state = JOB_QUEUED; state < JOB_STATE_COUNT; state++)
		metric_print(r->to, "mr_jobs", (double)counts[state], "state",
		             job_state_names[state], NULL);
	print_gauges(v, QUEUES, r->to);
	print_gauges(v, WORKERS, r->to);
}

int
list_jobs(const struct verb_call *r, struct error *e)
{
	return with_overview(r, print_jobs, e);
}

int
list_workers(const struct verb_call *r, struct error *e)
{
	return with_overview(r, print_workers, e);
}

int
show_pool(const struct verb_call *r, struct error *e)
{
	return with_overview(r, print_pool, e);
}

int
show_pool_metrics(const struct verb_call *r, struct error *e)
{
	return with_overview(r, print_metrics, e);
}
