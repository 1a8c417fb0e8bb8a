#include "takeover.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

const char *
takeover_verdict(const struct takeover *t, uint64_t dependencies)
{
	const struct verdict *v = &t->verdicts[dependencies % VERDICTS_MOST];

	return v->dependencies == dependencies ? v->objection : NULL;
}

void
takeover_judge(struct takeover *t, uint64_t dependencies, const char *objection)
{
	struct verdict *v = &t->verdicts[dependencies % VERDICTS_MOST];

	free(v->objection);
	*v = (struct verdict){dependencies, copy_string(objection)};
}

void
takeover_refuse(struct takeover *t, const char *reason)
{
	struct reason *r = t->reasons;

	while (r < t->reasons + REASONS_MOST - 1 && r->text != NULL && strcmp(r->text, reason) != 0)
		r++;
	if (r->text == NULL)
		r->text = copy_string(r < t->reasons + REASONS_MOST - 1 ? reason : "other changes");
	r->tasks++;
}

static const char *
plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

void
takeover_print(const struct takeover *t, const uint32_t tasks[PHASE_COUNT])
{
	struct buffer text = {0};

	for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
		if (t->earlier[phase].kind != EARLIER_NONE && tasks[phase] > 0)
			buffer_printf(&text, "%s %" PRIu32 " of %" PRIu32 " %s task%s",
			              text.size == 0 ? "took over" : " and",
			              MIN(t->taken[phase], tasks[phase]), tasks[phase],
			              phase_name(phase), plural(tasks[phase]));
	for (const struct reason *r = t->reasons; r < t->reasons + REASONS_MOST; r++)
		if (r->text != NULL && text.size > 0)
			buffer_printf(&text, "\n  ran %" PRIu32 " task%s: %s", r->tasks,
			              plural(r->tasks), r->text);
	if (text.size > 0)
		warnx("%s", buffer_string(&text));
	buffer_free(&text);
}

void
takeover_free(struct takeover *t)
{
	for (size_t i = 0; i < REASONS_MOST; i++)
		free(t->reasons[i].text);
	for (size_t i = 0; i < VERDICTS_MOST; i++)
		free(t->verdicts[i].objection);
}
