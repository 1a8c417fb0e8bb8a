#include "status/summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

static bool
note_commit(const struct journal_record *r, void *summary)
{
	struct summary *s = summary;
	const struct attempt_id id = r->kind == RECORD_COMMIT ? r->commit.id : r->revoked;
	const uint32_t none = 0;

	/* A resumed run commits again whatever it takes over. */
	if (r->kind == RECORD_BEGIN)
		memset(s->tasks, 0, sizeof s->tasks);
	if (r->kind != RECORD_COMMIT && r->kind != RECORD_REVOKE)
		return true;
	while (s->tasks[id.phase] <= id.task)
		APPEND(s->committed[id.phase], s->tasks[id.phase], none);
	s->committed[id.phase][id.task] = r->kind == RECORD_COMMIT ? id.number + 1 : 0;
	return true;
}

bool
summary_counts(const struct summary *s, struct attempt_id id)
{
	return id.task < s->tasks[id.phase] && s->committed[id.phase][id.task] == id.number + 1;
}

static bool
add_outcome(const struct journal_record *r, void *summary)
{
	struct summary *s = summary;
	const struct outcome *o = &r->ended;

	if (r->kind == RECORD_ENDED)
		s->endings[o->id.phase][o->kind]++;
	if (r->kind == RECORD_ENDED && summary_counts(s, o->id)) {
		counters_add_all(&s->counters, &o->counters);
		rank_key(s->largest_partitions, bytes_of(task_name(o->id).text),
		         counters_get(&o->counters, REDUCE_INPUT_RECORDS));
	}
	return true;
}

int
summary_load(struct summary *s, const char *journal, struct error *e)
{
	*s = (struct summary){0};
	return journal_read(journal, note_commit, s, e) < 0 ||
	               journal_read(journal, add_outcome, s, e) < 0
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
				        ending_names[kind]);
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
