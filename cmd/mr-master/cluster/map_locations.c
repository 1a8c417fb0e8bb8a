/* map_locations.c - tell workers where an attempt's input is, and where its results go. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "mr-master/state.h"
#include "os/tree.h"

/* A holder of NULL is the master. */
static struct address
server_of(const struct master *m, const struct worker_conn *holder, const struct worker_conn *asker)
{
	const struct address ours = address_host(m->cluster.listening.text);
	const char *master = asker->dialled != NULL ? asker->dialled
	                     : *ours.text != '\0'   ? ours.text
	                                            : "127.0.0.1";

	if (holder == NULL || holder == m->workers.own)
		return address_join(master, m->cluster.server.port);
	return address_join(holder->from != NULL ? holder->from : master, holder->port);
}

struct directing {
	struct address server; /* empty if the worker is where the input is */
	bool is_masters;       /* the input may also be on a shared file system */
	uint64_t place;
	struct buffer lines;
};

static int
direct_piece(struct tsv_line *line, void *directing, struct error *e)
{
	struct directing *d = directing;
	const size_t size = strlen(line->rest) + 1;
	char *absolute = NULL;
	struct piece p;

	if (!piece_read(line, &p))
		return fail(e, FAULT_SYSTEM, "a list of pieces is damaged");
	if (*d->server.text != '\0' && !p.in_store) {
		const bool may_be_shared = d->is_masters && p.identity.inode != 0;

		if (may_be_shared && (absolute = absolute_path(p.path, e)) == NULL)
			return -1;
		p.path = may_be_shared ? absolute : "";
		p.server = d->server.text;
		p.place = d->place;
	}
	tsv_add(&d->lines, "s+", "piece");
	piece_write(&p, &d->lines);
	d->place += size;
	free(absolute);
	return 0;
}

static int
send_pieces(struct worker_conn *to, const char *list, struct directing d, struct error *e)
{
	int result = read_lines(list, direct_piece, &d, e);

	async_conn_send(to->conn, buffer_bytes(&d.lines));
	buffer_free(&d.lines);
	return result;
}

static int
direct_map(struct master *m, struct worker_conn *w, const struct assignment *a, struct error *e)
{
	const uint32_t host = task_entry(m->table, a->id)->host;
	struct worker_conn *holder;

	if (host <= OWN_HOST)
		return w == m->workers.own
		           ? 0
		           : send_pieces(w, a->input,
		                         (struct directing){server_of(m, NULL, w), true}, e);
	if (host == w->host)
		return send_pieces(w, a->input, (struct directing){0}, e);
	if ((holder = workers_on_host(&m->workers, host)) == NULL)
		return fail(e, FAULT_SYSTEM, "%s has no worker", SHOW(host_name(&m->hosts, host)));
	if (send_pieces(holder, a->input, (struct directing){0}, e) < 0)
		return -1;
	async_conn_write_line(holder->conn, "ss", "offer", attempt_name(a->id).text);
	return send_pieces(w, a->input, (struct directing){server_of(m, holder, w)}, e);
}

/* Each line says how things stand now, whatever the change that it is sent for. */
static void
add_output(struct master *m, const struct worker_conn *w, uint32_t task, struct buffer *to)
{
	const struct task_entry *entry = task_entry(m->table, (struct attempt_id){PHASE_MAP, task});
	const struct worker_conn *holder =
	    entry->holder > 0 ? m->workers.conns[entry->holder - 1] : NULL;
	const bool is_its_own = w == (holder != NULL ? holder : m->workers.own);

	if (entry->committed)
		tsv_add(to, "suss", "output", (uint64_t)task,
		        is_its_own ? "" : server_of(m, holder, w).text,
		        attempt_name(entry->commit.id).text);
	else
		tsv_add(to, "suss", "output", (uint64_t)task, entry->abandoned ? "-" : "?", "");
}

void
tell_outputs(struct master *m, struct worker_conn *w)
{
	const struct cluster *c = &m->cluster;
	struct buffer lines = {0};

	while (w->follows && w->conn != NULL && w->told < c->change_count &&
	       !async_conn_is_congested(w->conn)) {
		for (lines.size = 0; w->told < c->change_count && lines.size < 16 * KIB; w->told++)
			add_output(m, w, c->changes[w->told], &lines);
		async_conn_send(w->conn, buffer_bytes(&lines));
	}
	buffer_free(&lines);
}

/* Until the last map, the next tick is soon enough, and sends many at once. */
void
note_output(struct master *m, uint32_t task)
{
	struct cluster *c = &m->cluster;

	if (!is_clustered(m->plan) || m->plan->reducers == 0)
		return;
	APPEND(c->changes, c->change_count, task);
	for (size_t i = 0; sched_is_finished(m->sched, PHASE_MAP) && i < m->workers.count; i++)
		tell_outputs(m, m->workers.conns[i]);
}

static void
direct_reducer(struct master *m, struct worker_conn *w)
{
	if (!w->follows)
		async_conn_write_line(w->conn, "su", "count", (uint64_t)m->table->tasks[PHASE_MAP]);
	w->follows = true;
	tell_outputs(m, w);
	async_conn_write_line(w->conn, "su", "await", (uint64_t)m->cluster.change_count + 1);
}

static char *
inbox_path(const struct master *m, struct attempt_id id)
{
	return format_string("%s/%s" INBOX_ENDING, m->table->dirs->work.directories.items[0],
	                     attempt_name(id).text);
}

void
close_inbox(struct master *m, struct attempt_id id)
{
	char *inbox = inbox_path(m, id);

	/* With no inbox, a worker may have made the results through a shared file system. */
	if (unlink(inbox) < 0 && task_table_is_staged(m->table, id)) {
		struct paths p = task_table_paths(m->table, id);

		refresh_directory(p.results);
		paths_free(&p);
	}
	free(inbox);
}

int
prepare_attempt(struct master *m, struct worker_conn *w, struct assignment *a, struct error *e)
{
	int result = 0;

	if (w != m->workers.own) {
		char *inbox = inbox_path(m, a->id);

		a->host = worker_conn_name(w);
		a->direct = w->shares_output && task_table_is_staged(m->table, a->id);
		if (!a->direct)
			result = write_pointer(inbox, a->results, e);
		free(inbox);
	}
	if (a->id.phase == PHASE_REDUCE)
		direct_reducer(m, w);
	return result < 0 || a->id.phase == PHASE_REDUCE ? result : direct_map(m, w, a, e);
}
