/* remote.c - the verbs that a standing master does for one job. */
#include "verbs.h"

int
ask_to_show(const struct request *r, struct error *e)
{
	return client_ask(r->client, (struct answer_taker){r->to}, e, "sssss", "show", r->job,
	                  r->verb, r->name != NULL ? r->name : "", r->options->json ? "json" : "");
}

int
ask_to_wait(const struct request *r, struct error *e)
{
	return client_wait(r->client, r->options, r->job, e);
}

int
ask_to_kill(const struct request *r, struct error *e)
{
	return client_ask(r->client, (struct answer_taker){r->to}, e, "sss", "kill", r->job,
	                  r->name != NULL ? r->name : "");
}

int
ask_for_priority(const struct request *r, struct error *e)
{
	return client_ask(r->client, (struct answer_taker){r->to}, e, "sss", "priority", r->job,
	                  r->name);
}
