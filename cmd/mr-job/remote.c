/* remote.c - the verbs that a standing master does for one job. */
#include "verbs.h"

static int
ask(const struct verb_call *r, struct from_client request, struct error *e)
{
	request.job = r->job;
	return client_ask(r->client, request, (struct answer_handler){r->to}, e);
}

int
ask_to_show(const struct verb_call *r, struct error *e)
{
	const struct show_request show = {r->verb, r->name, r->settings->json};

	return ask(r, (struct from_client){FROM_CLIENT_SHOW, .show = show}, e);
}

int
ask_to_wait(const struct verb_call *r, struct error *e)
{
	return client_wait(r->client, r->watch, r->job, e);
}

int
ask_to_kill(const struct verb_call *r, struct error *e)
{
	struct from_client m = {FROM_CLIENT_KILL};

	if (r->name != NULL &&
	    (!parse_name(r->name, &m.kill.attempt, &m.kill.has_attempt) || !m.kill.has_attempt))
		return fail(e, FAULT_USAGE, "expected an attempt, such as map-00000.0");
	return ask(r, m, e);
}

int
ask_for_priority(const struct verb_call *r, struct error *e)
{
	const enum priority priority =
	    (enum priority)find_choice(r->name, priority_names, PRIORITY_COUNT);

	if (priority == PRIORITY_COUNT)
		return fail(e, FAULT_USAGE, "the priority is " PRIORITIES);
	return ask(r, (struct from_client){FROM_CLIENT_PRIORITY, .priority = priority}, e);
}
