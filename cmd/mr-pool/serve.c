/* serve.c - take the state's lock, listen, and run the loop. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/option_table.h"
#include "os/lockdir.h"
#include "os/machine.h"
#include "os/signals.h"
#include "os/tree.h"
#include "state.h"
#include "status/page.h"
#include "task/pipeline.h"

enum { TICK_MILLISECONDS = 100 };

void
pool_fail(struct pool *p, const struct error *e)
{
	if (p->result == 0)
		p->error = *e;
	p->result = -1;
	event_base_loopbreak(p->base);
}

static int
take_lock(struct pool *p, struct error *e)
{
	enum { STANDBY_MICROSECONDS = 100000 };
	const char *state = p->options->state;
	const bool is_new = access(state, F_OK) < 0;
	struct stat st;
	int fd;

	if (make_directories(state, e) < 0)
		return -1;
	if ((is_new && chmod(state, geteuid() == 0 ? 0711 : 0700) < 0 && !is_unsupported(errno)) ||
	    (p->directory = realpath(state, NULL)) == NULL || stat(p->directory, &st) < 0)
		return fail_errno(e, "%s", SHOW(state));
	if (!is_own_directory(p->directory, &st) || (st.st_mode & S_IWOTH)) {
		if (is_new)
			remove_emptied(AT_FDCWD, state);
		return fail(e, FAULT_DATA,
		            "%s: the state must be this user's, and not writable by all",
		            SHOW(state));
	}
	if (registry_check(p->directory, e) < 0)
		return -1;
	for (bool has_said = false;
	     (fd = lockdir_acquire(p->directory, e)) < 0 && e->fault == FAULT_BUSY;
	     has_said = true) {
		if (!has_said && e->number == ENOLCK)
			warnx("%s", e->text);
		if (!has_said) {
			warnx("another master holds %s: standing by", SHOW(state));
			announce_ready("standing by");
		}
		usleep(STANDBY_MICROSECONDS);
	}
	return fd;
}

/* A socket that nobody answers on is a dead master's. Who calls is known, so anyone may. */
static int
listen_at_path(const char *path, struct error *e)
{
	int fd = address_connect(path, 1, e);
	struct stat st;

	if (fd < 0 && e->number == ECONNREFUSED && lstat(path, &st) == 0 && S_ISSOCK(st.st_mode))
		unlink(path);
	close_fd(&fd);
	if ((fd = address_listen(path, e)) >= 0)
		chmod(path, geteuid() == 0 ? 0666 : 0600);
	return fd;
}

/* A master that was killed may not have let go of its port yet. */
static int
start_listening(struct pool *p, const char *address, struct error *e)
{
	const double deadline = machine_time() + 1;
	struct address shown;
	uint16_t port;
	int fd;

	if (p->listener_count == LENGTH(p->listeners) - 1 ||
	    (address_is_tcp(address) && p->tcp != NULL))
		return fail(e, FAULT_USAGE,
		            "give --listen at most twice: for a socket's path, and for TCP");
	while ((fd = (address_is_tcp(address) ? address_listen : listen_at_path)(address, e)) < 0 &&
	       e->number == EADDRINUSE && machine_time() < deadline)
		usleep(10000);
	if (fd < 0)
		return -1;
	p->listeners[p->listener_count++] = fd;
	p->tcp = address_is_tcp(address) ? address : p->tcp;
	if (address_is_tcp(address)) {
		address_of_socket(fd, false, &port);
		shown = address_join(address_host(address).text, port);
	}
	warnx("listening on %s", address_is_tcp(address) ? shown.text : SHOW(address));
	return 0;
}

/* Afresh whenever the keys change, since a handshake under way knows its key by number. */
static void
open_acceptors(struct pool *p, bool is_open)
{
	for (size_t i = 0; i < p->listener_count; i++) {
		acceptor_free(p->lobbies[i]);
		p->lobbies[i] =
		    is_open ? acceptor_new(p->base, fcntl(p->listeners[i], F_DUPFD_CLOEXEC, 0),
		                           &p->config.keys, client_admit, p)
		            : NULL;
	}
}

static void
reload(struct pool *p)
{
	struct config fresh;
	struct error e;
	struct job *j;

	if (config_load(&fresh, p->options->config, p->options->plan.cluster.key_file, &e) < 0) {
		warnx("%s; the old configuration stays", e.text);
		config_free(&fresh);
		return;
	}
	TAILQ_FOREACH (j, &p->jobs, in_list)
		if (j->state != JOB_ARRIVING)
			sharing_leave(&p->sharing, &j->tenant);
	config_free(&p->config);
	p->config = fresh;
	TAILQ_FOREACH (j, &p->jobs, in_list)
		if (j->state != JOB_ARRIVING)
			sharing_join(&p->sharing, &j->tenant);
	open_acceptors(p, true);
	trim_history(p);
	warnx("the configuration is read again, and the policy is %s",
	      policy_name(fresh.rules.policy));
}

static void
reap(struct pool *p)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		struct job *j = TAILQ_FIRST(&p->jobs);

		while (j != NULL && j->pid != pid)
			j = TAILQ_NEXT(j, in_list);
		if (j != NULL)
			job_master_reaped(j, status);
		p->page = pid == p->page ? 0 : p->page;
	}
}

static void
on_signal(evutil_socket_t fd, short what, void *pool)
{
	struct pool *p = pool;

	(void)what;
	for (int caught; (caught = next_signal(fd)) != 0;)
		if (caught == SIGHUP)
			reload(p);
		else if (caught == SIGCHLD)
			reap(p);
		else
			event_base_loopbreak(p->base);
	pool_review(p);
}

static void
on_review(evutil_socket_t fd, short what, void *pool)
{
	(void)fd, (void)what;
	job_masters_review(pool);
}

static void
on_tick(evutil_socket_t fd, short what, void *pool)
{
	(void)fd, (void)what;
	nodes_watch(pool, TICK_MILLISECONDS / 1000.0);
	clients_watch(pool);
	pool_review(pool);
}

/* The page's server is a client like any other, on a socket in the state. */
static int
start_page(struct pool *p, struct error *e)
{
	char *socket = format_string("%s/page.socket", p->directory);
	int fd = listen_at_path(socket, e);

	if (fd >= 0) {
		p->listeners[p->listener_count++] = fd;
		p->page = page_start(p->options->watch.http, true, socket, e);
	}
	free(socket);
	return p->page > 0 ? 0 : -1;
}

static int
open_up(struct pool *p, struct error *e)
{
	const struct options *o = p->options;

	if (config_load(&p->config, o->config, o->plan.cluster.key_file, e) < 0 ||
	    registry_open(p, e) < 0)
		return -1;
	for (size_t i = 0; i < o->given_count; i++)
		if (strcmp(o->given[i].spec->name, "listen") == 0 &&
		    start_listening(p, o->given[i].value, e) < 0)
			return -1;
	if (o->watch.http != NULL && start_page(p, e) < 0)
		return -1;
	if (!has_no_slots(&o->plan))
		node_describe(
		    node_new(p, 0), machine_name().text, p->user.text,
		    slots_within(o->plan.resources.slots, o->plan.resources.memory / 2, true),
		    o->plan.resources.memory);
	open_acceptors(p, true);
	raise_descriptor_limit();
	announce_ready("serving");
	return 0;
}

/* Running jobs are cut off, and the next master goes on with them. */
static void
shut_down(struct pool *p)
{
	open_acceptors(p, false);
	for (size_t i = 0; i < p->listener_count; i++)
		close(p->listeners[i]);
	for (struct client *c = LIST_FIRST(&p->clients), *next; c != NULL; c = next) {
		next = LIST_NEXT(c, in_list);
		client_free(c);
	}
	registry_close(p);
	for (struct node *n = LIST_FIRST(&p->nodes), *next; n != NULL; n = next) {
		next = LIST_NEXT(n, in_list);
		node_remove(n);
	}
	child_end(&p->page);
	config_free(&p->config);
}

static int
run_loop(struct pool *p, int signals, struct error *e)
{
	struct event *signalled = event_new(p->base, signals, EV_READ | EV_PERSIST, on_signal, p);
	struct event *ticks = event_new(p->base, -1, EV_PERSIST, on_tick, p);

	p->review = event_new(p->base, -1, 0, on_review, p);
	event_add(signalled, NULL);
	event_add(ticks, &(struct timeval){0, (suseconds_t)TICK_MILLISECONDS * 1000});
	if (open_up(p, e) < 0)
		pool_fail(p, e);
	else
		event_base_dispatch(p->base);
	shut_down(p);
	event_free(p->review);
	event_free(ticks);
	event_free(signalled);
	*e = p->error;
	return p->result;
}

int
pool_serve(const struct options *o, struct error *e)
{
	struct pool p = {o, .journal_fd = -1, .user = user_name(geteuid()),
	                 .sharing.rules = &p.config.rules};
	/* A standby finds out now, and not when it is needed, that its configuration is bad. */
	int result = config_load(&p.config, o->config, o->plan.cluster.key_file, e), lock = -1,
	    signals;

	config_free(&p.config);
	TAILQ_INIT(&p.jobs);
	TAILQ_INIT(&p.history);
	signal(SIGHUP, SIG_IGN);
	if (result == 0)
		result = lock = take_lock(&p, e);
	signal(SIGHUP, SIG_DFL);
	p.began = machine_time();
	if (result >= 0 && (result = signals = catch_signals(e)) >= 0)
		result = (p.base = event_base_new()) != NULL
		             ? run_loop(&p, signals, e)
		             : fail(e, FAULT_SYSTEM, "cannot start an event loop");
	if (p.base != NULL)
		event_base_free(p.base);
	lockdir_release(p.directory, &lock);
	free(p.directory);
	return result;
}
