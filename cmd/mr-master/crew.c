#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"
#include "shares.h"
#include "state.h"

enum { FALSE_STARTS_MOST = 8, HEARD_LATELY_TICKS = 15 };

const char *
member_name(const struct member *w)
{
	return w->name != NULL ? w->name : "this machine";
}

struct errand *
member_errand(const struct member *w, struct attempt_id id)
{
	for (size_t i = 0; i < w->errand_count; i++)
		if (same_attempt(w->errands[i].id, id))
			return &w->errands[i];
	return NULL;
}

void
member_drop_errand(struct member *w, struct errand *errand)
{
	counters_free(&errand->counters);
	*errand = w->errands[--w->errand_count];
}

struct member *
crew_on_host(const struct crew *c, uint32_t host)
{
	for (size_t i = c->count; i-- > 0;)
		if (c->members[i]->link != NULL && c->members[i]->host == host &&
		    c->members[i]->state >= MEMBER_READY)
			return c->members[i];
	return NULL;
}

static bool
is_masters(pid_t pid, void *master)
{
	const struct master *m = master;

	return pid == m->splitter.pid || pid == m->page || cluster_owns(&m->cluster, pid);
}

/* If both it and a guard were killed, that attempt's processes are ours by now. */
static void
await_own(struct master *m, struct member *w)
{
	int status;

	/* Only one that is stopped is continued: the signal would undo a debugger's attaching. */
	while (w->pid > 0 && waitpid(w->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
		kill(w->pid, SIGCONT);
	w->pid = 0;
	if (m->adopts)
		end_children(is_masters, m);
}

static void
hang_up(struct member *w)
{
	link_free(w->link);
	w->link = NULL;
}

/* The journal gets the last that was heard of each of its attempts. */
static int
close_errands(struct master *m, struct member *w, struct error *e)
{
	char *cause = format_string("the worker on %s was lost", member_name(w));
	struct buffer lines = {0};
	int result;

	while (w->errand_count > 0) {
		const struct errand *errand = w->errands;

		outcome_write(
		    &(struct outcome){errand->id, ENDED_KILLED, .cause = cause, .status = "",
		                      .milliseconds =
		                          (uint64_t)((machine_time() - errand->started) * 1000),
		                      .counters = errand->counters},
		    &lines);
		member_drop_errand(w, w->errands);
	}
	result = place_record(m->ledger->place, buffer_bytes(&lines), e);
	buffer_free(&lines);
	free(cause);
	return result;
}

/* Nothing more is heard from it, so nothing that it goes on to do can count. */
int
crew_lose(struct master *m, struct member *w, const char *how, struct error *e)
{
	const bool is_own = w == m->crew.own;

	child_end(&w->pid);
	hang_up(w);
	if (is_own)
		await_own(m, w);
	else if (w->state != MEMBER_NEW)
		master_warn(m, "the worker on %s %s", SHOW(member_name(w)), how);
	if (w->site != NULL)
		launcher_replace(w->site, w->state >= MEMBER_READY);
	cluster_forget(m, w);
	master_tell(m, (struct sched_event){EVENT_WORKER_LOST, .worker = w->number});
	if (close_errands(m, w, e) < 0)
		return -1;
	if (!is_own)
		return 0;
	m->crew.false_starts = w->state != MEMBER_NEW ? 0 : m->crew.false_starts + 1;
	return m->crew.false_starts < FALSE_STARTS_MOST
	           ? crew_start_own(m, e)
	           : fail(e, FAULT_SYSTEM, "mr-worker does not start");
}

static void
on_line(struct words *line, void *member)
{
	struct member *w = member;
	struct master *m = w->master;
	struct error e;
	int result;

	if (m->over) {
		if (line == NULL)
			hang_up(w);
		return;
	}
	w->silent_ticks = 0;
	result = line != NULL ? master_hear(m, w, line, &e) : crew_lose(m, w, "has left", &e);
	/* A stranger's nonsense costs only that worker. */
	if (result == HEARD_NONSENSE && w != m->crew.own)
		result = crew_lose(m, w, show(bytes_of(e.text)).text, &e);
	master_check(m, result, &e);
	master_advance(m);
}

static struct member *
add_member(struct master *m, struct connection c, const struct options *o)
{
	struct member *w = allocate(1, sizeof *w);
	struct buffer job = {0};

	*w = (struct member){m, (uint32_t)m->crew.count,
	                     .link = link_new(m->base, c, MESSAGE_MOST, on_line, w)};
	m->crew.members = grow_array(m->crew.members, m->crew.count, sizeof(struct member *));
	m->crew.members[m->crew.count++] = w;
	words_add(&job, "sus", "job", (uint64_t)PROTOCOL_VERSION, m->ledger->place->job);
	options_write(o, &m->ledger->place->work.directories, &job);
	link_send(w->link, buffer_bytes(&job));
	buffer_free(&job);
	return w;
}

int
crew_start_own(struct master *m, struct error *e)
{
	struct strings argv = {0};
	struct member *w;
	int ends[2];

	if (open_socket_pair(ends, e) < 0)
		return -1;
	add_program(&argv, "mr-worker");
	add_number(&argv, "-j", m->slots);
	add_size(&argv, "-S", attempts_memory(m->options, true));
	strings_add(&argv, "-");
	w = m->crew.own = add_member(m, (struct connection){ends[0]}, m->own_options);
	w->pid = child_start(argv.items, (struct streams){ends[1], STDERR_FILENO, -1}, NULL, e);
	close(ends[1]);
	strings_free(&argv);
	return w->pid > 0 ? 0 : -1;
}

void
crew_admit(struct connection c, void *master)
{
	struct master *m = master;
	const struct address from = address_of_socket(c.fd, true, NULL);

	add_member(m, c, m->options)->from =
	    host_is_loopback(from.text) ? NULL : copy_string(from.text);
}

void
crew_employ(struct master *m, struct member *w)
{
	w->state = MEMBER_WORKING;
	master_tell(m, (struct sched_event){
	                   EVENT_WORKER_JOINED, .worker = w->number, .count = lease_slots(m, w),
	                   .most = {w->most[PHASE_MAP], w->most[PHASE_REDUCE]}, .host = w->host,
	                   .rack = host_rack(&m->hosts, w->host)});
}

/* Ticks are counted, not seconds, so that a master that was suspended gives up on nobody. */
void
crew_watch(struct master *m, double tick_seconds)
{
	const double patience = m->options->worker_timeout;
	struct error e;

	for (size_t i = 0; i < m->crew.count && !m->over; i++) {
		struct member *w = m->crew.members[i];

		if (w->link != NULL &&
		    (double)++w->silent_ticks * tick_seconds > MAX(patience, 1) && patience > 0)
			master_check(
			    m,
			    crew_lose(m, w, "has been silent too long (see --worker-timeout)", &e),
			    &e);
	}
}

static bool
any_is_parting(const struct crew *c)
{
	for (size_t i = 0; i < c->count; i++)
		if (c->members[i]->link != NULL)
			return true;
	return false;
}

/* To close first could cost a worker the word that it is not to call again. */
void
crew_dismiss(struct master *m, bool keep)
{
	const double deadline = machine_time() + PARTING_SECONDS;

	for (size_t i = 0; i < m->crew.count; i++) {
		struct member *w = m->crew.members[i];

		if (w->link != NULL && w != m->crew.own)
			link_say(w->link, "su", "bye", (uint64_t)keep);
		if (w == m->crew.own || w->silent_ticks > HEARD_LATELY_TICKS)
			hang_up(w);
		if (w->link == NULL && w->site != NULL && w->silent_ticks > HEARD_LATELY_TICKS)
			w->site->state = SITE_GIVEN_UP;
	}
	if (m->crew.own != NULL)
		await_own(m, m->crew.own);
	while (any_is_parting(&m->crew) && machine_time() < deadline)
		event_base_loop(m->base, EVLOOP_ONCE);
}

void
crew_free(struct crew *c)
{
	for (size_t i = 0; i < c->count; i++) {
		struct member *w = c->members[i];

		hang_up(w);
		while (w->errand_count > 0)
			member_drop_errand(w, w->errands);
		free(w->errands);
		free(w->name);
		free(w->dialled);
		free(w->from);
		free(w);
	}
	free(c->members);
}
