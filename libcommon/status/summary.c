#include "status/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

static void
note_commit(const char *kind, struct tsv_line *line, void *summary)
{
	struct summary *s = summary;
	const uint32_t none = 0;
	struct attempt_id id;

	/* A resumed run commits again whatever it takes over. */
	if (strcmp(kind, "begin") == 0)
		memset(s->tasks, 0, sizeof s->tasks);
	if (strcmp(kind, "commit") != 0 && strcmp(kind, "revoke") != 0)
		return;
	id = take_attempt(line);
	while (s->tasks[id.phase] <= id.task)
		APPEND(s->committed[id.phase], s->tasks[id.phase], none);
	s->committed[id.phase][id.task] = strcmp(kind, "commit") == 0 ? id.number + 1 : 0;
}

bool
summary_counts(const struct summary *s, struct attempt_id id)
{
	return id.task < s->tasks[id.phase] && s->committed[id.phase][id.task] == id.number + 1;
}

static void
add_outcome(const char *kind, struct tsv_line *line, void *summary)
{
	struct summary *s = summary;
	struct outcome o;

	if (strcmp(kind, "ended") != 0)
		return;
	o = outcome_read(line);
	s->endings[o.id.phase][o.kind]++;
	if (summary_counts(s, o.id)) {
		counters_add_all(&s->counters, &o.counters);
		rank_key(s->largest_partitions, bytes_of(task_name(o.id).text),
		         counters_get(&o.counters, REDUCE_INPUT_RECORDS));
	}
	counters_free(&o.counters);
}

int
summary_load(struct summary *s, const char *journal, struct error *e)
{
	*s = (struct summary){0};
	return journal_replay(journal, note_commit, s, e) < 0 ||
	               journal_replay(journal, add_outcome, s, e) < 0
	           ? -1
	           : 0;
}

void
summary_print(const struct summary *s, FILE *to)
{
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		for (enum ending_kind kind = 0; kind < LENGTH(s->endings[phase]); kind++)
			if (s->endings[phase][kind] > 0)
				fprintf(to, "%15" PRIu64 "  %s attempts %s\n",
				        s->endings[phase][kind], phase_name(phase),
				        ending_name(kind));
	counters_print(&s->counters, to);
	for (size_t i = 0; i < LARGEST_KEYS && s->largest_partitions[i].records > 0; i++)
		fprintf(to, "%s%15" PRIu64 "  %s\n",
		        i == 0 ? "largest partitions, in records:\n" : "",
		        s->largest_partitions[i].records,
		        show(large_key_text(&s->largest_partitions[i])).text);
}

void
summary_free(struct summary *s)
{
	counters_free(&s->counters);
	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		free(s->committed[phase]);
}
