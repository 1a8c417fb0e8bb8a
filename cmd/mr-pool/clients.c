/* clients.c - who is calling, what they may do, and the answers that need no file. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "proto/protocol.h"
#include "state.h"

enum { REQUEST_MOST = 16 * 1024, IDLE_TICKS_MOST = 100, CLIENTS_A_USER = 512 };

enum right { RIGHT_VIEW, RIGHT_CONTROL };

/* What an answer returns once the caller is no longer its to answer. */
enum { TAKEN_OVER = 1 };

typedef int answerer(struct client *c, struct tsv_line *line, struct error *e);

void
client_free(struct client *c)
{
	LIST_REMOVE(c, in_list);
	async_conn_free(c->conn);
	free(c);
}

static bool
lists(const char *users, const char *user)
{
	for (size_t size; *users != '\0'; users += size + (users[size] == ','))
		if ((size = strcspn(users, ",")) > 0 &&
		    ((size == 1 && *users == '*') ||
		     bytes_equal((struct bytes){users, size}, bytes_of(user))))
			return true;
	return false;
}

static struct job *
take_job(const struct client *c, struct tsv_line *line, enum right right, struct error *e)
{
	struct job *j = job_find(c->pool, tsv_take(line), e);
	const char *user = c->user.text;

	if (j == NULL)
		return NULL;
	if (j->state == JOB_ARRIVING)
		fail(e, FAULT_DATA, "job %s is still being submitted", j->id);
	else if (strcmp(user, j->user) == 0 || strcmp(user, c->pool->user.text) == 0 ||
	         lists(right == RIGHT_VIEW ? j->viewers : j->controllers, user))
		return j;
	else
		fail(e, FAULT_DATA, "job %s is %s's, and its --allow-%s does not name you", j->id,
		     SHOW(j->user), right == RIGHT_VIEW ? "view" : "control");
	return NULL;
}

static int
submit(struct client *c, struct tsv_line *line, struct error *e)
{
	const struct sharing_rules *rules = &c->pool->config.rules;
	char *id = format_string("%.*s", JOB_ID_SIZE, line->rest != NULL ? line->rest : "");
	struct job *j = is_job_id(id) ? job_find(c->pool, id, e) : NULL;

	free(id);
	/* Its first try is dying, and a client that is hung up on tries again. */
	if (j != NULL && j->state == JOB_ARRIVING) {
		client_free(c);
		return TAKEN_OVER;
	}
	if (j != NULL && strcmp(j->user, c->user.text) != 0)
		return fail(e, FAULT_DATA, "the id %s is taken", j->id);
	if (j != NULL)
		return user_process_take_in(c, j, e) < 0 ? -1 : TAKEN_OVER;
	if ((j = job_new(c->pool, c->user.text, line)) == NULL)
		return fail(e, FAULT_USAGE, "a name, pool, queue or list of users is too long");
	if (rules->policy == POLICY_CAPACITY && find_rule(rules, j->queue) == NULL) {
		struct buffer names = {0};

		for (size_t i = 0; i < rules->count; i++)
			buffer_printf(&names, " %s", SHOW(rules->groups[i].name));
		fail(e, FAULT_DATA, "there is no queue %s; give --queue one of:%s", SHOW(j->queue),
		     buffer_string(&names));
		buffer_free(&names);
	} else if (user_process_take_in(c, j, e) == 0) {
		return TAKEN_OVER;
	}
	job_forget(j);
	return -1;
}

static void
answer_kill(struct client *c, bool was_running)
{
	c->awaited = NULL;
	if (was_running)
		async_conn_write_line(c->conn, "s", "done");
	else
		async_conn_write_line(c->conn, "sss", "error", fault_name(FAULT_DATA),
		                      "that attempt is not running; mr-job status lists them");
}

static void
tell(struct client *c, struct job *j)
{
	struct buffer line = {0};
	struct error e;

	if (!is_over(j) && !async_conn_is_congested(c->conn)) {
		tsv_add(&line, "s+", "progress");
		progress_write(&j->progress, &line);
		async_conn_send(c->conn, buffer_bytes(&line));
		buffer_free(&line);
	} else if (is_over(j)) {
		async_conn_write_line(c->conn, "s", "ended");
		/* A client that is hung up on asks again. */
		if (async_conn_is_sending(c->conn) || user_process_pass_on_result(c, j, &e) < 0)
			client_free(c);
	}
}

void
clients_tell(struct job *j)
{
	for (struct client *c = LIST_FIRST(&j->pool->clients), *next; c != NULL; c = next) {
		next = LIST_NEXT(c, in_list);
		if (c->awaited == j && !c->is_killing)
			tell(c, j);
		else if (c->awaited == j && is_over(j))
			answer_kill(c, false);
	}
}

static int
await_job(struct client *c, struct tsv_line *line, struct error *e)
{
	if ((c->awaited = take_job(c, line, RIGHT_VIEW, e)) == NULL)
		return -1;
	tell(c, c->awaited);
	return TAKEN_OVER;
}

static int
show_job(struct client *c, struct tsv_line *line, struct error *e)
{
	const struct job *j = take_job(c, line, RIGHT_VIEW, e);

	return j == NULL || user_process_show(c, j, line, e) < 0 ? -1 : TAKEN_OVER;
}

static int
kill_job(struct client *c, struct tsv_line *line, struct error *e)
{
	struct job *j = take_job(c, line, RIGHT_CONTROL, e);
	const char *name = tsv_take(line);
	struct attempt_id id;
	bool has_number;

	if (j == NULL)
		return -1;
	if (is_over(j))
		return j->state == JOB_KILLED ? 0
		                              : fail(e, FAULT_DATA, "job %s has already %s", j->id,
		                                     job_state_names[j->state]);
	if (j->is_finishing)
		return fail(e, FAULT_DATA, "job %s has run its tasks, and is finishing", j->id);
	if (*name == '\0') {
		job_master_kill(j);
		return 0;
	}
	if (!parse_name(name, &id, &has_number) || !has_number)
		return fail(e, FAULT_USAGE, "expected an attempt, such as map-00000.0");
	if (j->conn == NULL)
		return fail(e, FAULT_DATA, "job %s has no attempt running", j->id);
	c->awaited = j;
	c->killed = id;
	c->is_killing = true;
	async_conn_write_line(j->conn, "ss", "kill", attempt_name(id).text);
	return TAKEN_OVER;
}

void
clients_hear_kill(struct job *j, struct tsv_line *line)
{
	const struct attempt_id id = take_attempt(line);
	const bool was_running = tsv_take_number(line, 1);
	struct client *c;

	LIST_FOREACH (c, &j->pool->clients, in_list)
		if (c->awaited == j && c->is_killing && same_attempt(c->killed, id))
			answer_kill(c, was_running);
}

static int
set_priority(struct client *c, struct tsv_line *line, struct error *e)
{
	struct job *j = take_job(c, line, RIGHT_CONTROL, e);
	const enum priority priority = take_priority(line);

	if (j == NULL)
		return -1;
	if (line->bad)
		return fail(e, FAULT_USAGE, "the priority is " PRIORITIES);
	if (is_over(j))
		return fail(e, FAULT_DATA, "job %s has ended", j->id);
	sharing_leave(&c->pool->sharing, &j->tenant);
	j->tenant.priority = priority;
	sharing_join(&c->pool->sharing, &j->tenant);
	pool_review(c->pool);
	return job_record(j, true, e);
}

static void
add_job(const struct job *j, struct buffer *to)
{
	const enum policy policy = j->pool->config.rules.policy;

	tsv_add(to, "sssssssuuuu+", "job", j->id, j->user, j->name, job_state_names[j->state],
	        priority_name(j->tenant.priority),
	        policy == POLICY_FIFO   ? "all"
	        : policy == POLICY_FAIR ? j->pool_name
	                                : j->queue,
	        (uint64_t)j->tenant.held, j->submitted, j->started, j->ended);
	progress_write(&j->progress, to);
}

static void
add_groups(const struct pool *p, struct buffer *to)
{
	const struct sharing_rules *rules = &p->config.rules;
	bool *is_listed = allocate(rules->count + 1, sizeof *is_listed);

	for (const struct share_group *g = p->sharing.groups; g != NULL; g = g->next) {
		const struct group_rule *rule = find_rule(rules, g->rule.name);
		const struct tenant *t;
		uint64_t jobs = 0, held = 0;

		TAILQ_FOREACH (t, &g->tenants, in_group) {
			jobs++;
			held += t->held;
		}
		tsv_add(to, "ssuuu", "group", g->rule.name, jobs, held, g->target);
		is_listed[rule != NULL ? (size_t)(rule - rules->groups) : rules->count] = true;
	}
	for (size_t i = 0; i < rules->count; i++)
		if (!is_listed[i])
			tsv_add(to, "sssss", "group", rules->groups[i].name, "0", "0", "0");
	free(is_listed);
}

static int
give_overview(struct client *c, struct tsv_line *line, struct error *e)
{
	const struct pool *p = c->pool;
	const struct job_list *const lists_of_jobs[] = {&p->history, &p->jobs};
	struct buffer lines = {0};
	const struct node *n;
	const struct job *j;

	(void)line, (void)e;
	tsv_add(&lines, "ss", "policy", policy_name(p->config.rules.policy));
	add_groups(p, &lines);
	LIST_FOREACH (n, &p->nodes, in_list)
		if (n->name != NULL)
			tsv_add(&lines, "sssuuu", "worker", n->name, n->user, (uint64_t)n->slots,
			        (uint64_t)n->taken, n->memory);
	for (size_t i = 0; i < LENGTH(lists_of_jobs); i++)
		TAILQ_FOREACH (j, lists_of_jobs[i], in_list)
			if (j->state != JOB_ARRIVING)
				add_job(j, &lines);
	async_conn_send(c->conn, buffer_bytes(&lines));
	buffer_free(&lines);
	return 0;
}

static int
join(struct client *c, struct tsv_line *line, struct error *e)
{
	(void)line;
	if (!c->may_work)
		return fail(e, FAULT_DATA,
		            "a worker needs the cluster's key, or to be the master's user");
	node_greet(c->pool, c->conn);
	c->conn = NULL;
	client_free(c);
	return TAKEN_OVER;
}

/* A connection carries one request. */
static void
on_request(struct tsv_line *line, void *client)
{
	static const char *const verbs[] = {"submit",   "wait",     "show", "kill",
	                                    "priority", "overview", "hello"};
	static answerer *const answerers[] = {submit,       await_job,     show_job, kill_job,
	                                      set_priority, give_overview, join};
	struct client *c = client;
	struct error e;
	size_t verb;
	int result;

	if (line == NULL || c->has_asked) {
		if (line == NULL)
			client_free(c);
		return;
	}
	c->has_asked = true;
	if (geteuid() != 0 && strcmp(c->user.text, c->pool->user.text) != 0)
		result =
		    fail(&e, FAULT_DATA, "this master takes only %s, since it does not run as root",
		         SHOW(c->pool->user.text));
	else if ((verb = find_choice(tsv_take(line), verbs, LENGTH(verbs))) == LENGTH(verbs))
		result = fail(&e, FAULT_USAGE, "the master does not know this request");
	else
		result = answerers[verb](c, line, &e);
	if (result < 0)
		async_conn_write_line(c->conn, "sss", "error", fault_name(e.fault), e.text);
	else if (result != TAKEN_OVER)
		async_conn_write_line(c->conn, "s", "done");
}

void
client_admit(struct connection connection, void *pool)
{
	struct pool *p = pool;
	struct client *c = allocate(1, sizeof *c), *other;
	struct ucred peer = {.uid = (uid_t)-1};
	socklen_t size = sizeof peer;
	size_t namesakes = 0;

	*c = (struct client){
	    .pool = p, .conn = async_conn_new(p->base, connection, REQUEST_MOST, on_request, c)};
	if (connection.tls != NULL) {
		snprintf(c->user.text, sizeof c->user.text, "%s",
		         p->config.users.items[connection.key]);
		c->may_work = connection.key == 0;
	} else {
		getsockopt(connection.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
		c->user = user_name(peer.uid);
		c->may_work = peer.uid == geteuid();
	}
	LIST_FOREACH (other, &p->clients, in_list)
		namesakes += strcmp(other->user.text, c->user.text) == 0;
	LIST_INSERT_HEAD(&p->clients, c, in_list);
	if (namesakes >= CLIENTS_A_USER && !c->may_work)
		client_free(c);
}

void
clients_watch(struct pool *p)
{
	for (struct client *c = LIST_FIRST(&p->clients), *next; c != NULL; c = next) {
		next = LIST_NEXT(c, in_list);
		if (c->awaited == NULL && ++c->idle_ticks > IDLE_TICKS_MOST)
			client_free(c);
	}
}
