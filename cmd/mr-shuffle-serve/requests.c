#include "requests.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "input/range.h"
#include "proto/protocol.h"
#include "segment/subsegment.h"
#include "shuffle/tree_transfer.h"

/* What a handler returns besides 0 and -1: its error can be the answer. */
enum { REFUSED = 1, ID_MOST = 100 };

struct request {
	const struct options *options;
	struct blocking_conn *conn;
	struct tsv_line *line;
	char *path;
};

/* An id is no path: it names a file in one of the directories, and only with that ending. */
static bool
find(struct request *r, const char *id, const char *ending, struct error *e)
{
	const struct strings *directories = &r->options->operands;
	const size_t size =
	    strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
	struct stat st;

	if (r->line->bad || r->line->rest != NULL || id[size] != '\0' || size > ID_MOST ||
	    *id == '.' || size == 0) {
		fail(e, FAULT_USAGE, "the request is malformed");
		return false;
	}
	for (size_t i = 0; i < directories->count; i++) {
		free(r->path);
		r->path = format_string("%s/%s%s", directories->items[i], id, ending);
		if (lstat(r->path, &st) == 0)
			return true;
	}
	fail(e, FAULT_SYSTEM, "there is no %s%s here", id, ending);
	return false;
}

static int
send_all(struct request *r, const char *kind, uint64_t size, struct source *from, struct error *e)
{
	blocking_conn_write_line(r->conn, "su", kind, size);
	return blocking_conn_drain(r->conn, from, e);
}

static int
send_subsegment(struct request *r, const char *id, uint32_t first, uint32_t count,
                const struct key_range *keys, struct error *e)
{
	struct subsegment x;
	int result;

	if (!find(r, id, SEGMENT_ENDING, e))
		return REFUSED;
	result = subsegment_open(&x, r->path, first, count, keys, e) < 0
	             ? REFUSED
	             : send_all(r, x.is_sample ? "sample" : "ok", x.size, &x.source, e);
	subsegment_close(&x);
	return result;
}

static int
send_partition(struct request *r, struct error *e)
{
	const char *id = tsv_take(r->line);
	const uint64_t first = tsv_take_number(r->line, MAX_PARTITIONS);
	const uint64_t count = r->line->rest != NULL ? tsv_take_number(r->line, MAX_PARTITIONS) : 1;

	r->line->bad |= count == 0;
	return send_subsegment(r, id, (uint32_t)first, (uint32_t)count, NULL, e);
}

static int
send_range(struct request *r, struct error *e)
{
	const char *id = tsv_take(r->line);
	struct key_range keys = {tsv_take_bytes(r->line)};

	if ((keys.bounded = r->line->rest != NULL))
		keys.high = tsv_take_bytes(r->line);
	return send_subsegment(r, id, 0, 1, &keys, e);
}

static int
send_piece(struct request *r, const struct piece *p, uint64_t offset, uint64_t size,
           struct error *e)
{
	struct range range = range_new(NULL);
	int result = range_open(&range, p, e) < 0 ? REFUSED : 0;

	range_seek(&range, offset, offset + size);
	if (result == 0)
		result = send_all(r, "ok", size, &range.source, e);
	range_free(&range);
	return result;
}

static int
send_input(struct request *r, struct error *e)
{
	const struct attempt_id task = {PHASE_MAP, (uint32_t)tsv_take_number(r->line, MAX_TASKS)};
	const uint64_t place = tsv_take_number(r->line, INT64_MAX),
	               offset = tsv_take_number(r->line, INT64_MAX),
	               size = tsv_take_number(r->line, INT64_MAX);
	struct line_reader list;
	struct tsv_line line;
	struct piece p;
	int fd, result = REFUSED;

	if (!find(r, task_name(task).text, PIECES_ENDING, e) ||
	    (fd = open_file(r->path, O_RDONLY, e)) < 0)
		return REFUSED;
	line_reader_start(&list, fd, r->path);
	if (lseek(fd, (off_t)place, SEEK_SET) < 0 || line_reader_next(&list, &line, e) <= 0 ||
	    !piece_read(&line, &p) || p.server != NULL || p.in_store ||
	    offset + size > p.identity.size)
		fail(e, FAULT_SYSTEM, "%s has no such input here", task_name(task).text);
	else
		result = send_piece(r, &p, offset, size, e);
	line_reader_free(&list);
	close(fd);
	return result;
}

static int
send_shipped(struct request *r, struct error *e)
{
	struct fd_source file;
	struct stat st;
	int result;

	if (!find(r, tsv_take(r->line), SHIPPED_ENDING, e))
		return REFUSED;
	if ((file = fd_source(open_file(r->path, O_RDONLY, e), r->path)).fd < 0)
		return REFUSED;
	fstat(file.fd, &st);
	result = send_all(r, "ok", (uint64_t)st.st_size, &file.source, e);
	close(file.fd);
	return result;
}

/* Only an attempt that its master still waits for has an inbox: a pointer to where they belong. */
static int
take_results(struct request *r, struct error *e)
{
	const char *id = tsv_take(r->line);
	const bool durable = tsv_take_number(r->line, 1);
	char *directory;
	int result;

	if (!find(r, id, INBOX_ENDING, e))
		return REFUSED;
	if ((directory = read_pointer(r->path)) == NULL) {
		fail(e, FAULT_SYSTEM, "%s: it names no directory", SHOW(r->path));
		return REFUSED;
	}
	blocking_conn_write_line(r->conn, "su", "ok", (uint64_t)0);
	if ((result = tree_transfer_receive(r->conn, directory, durable, e)) < 0)
		blocking_conn_write_error(r->conn, e);
	else
		blocking_conn_write_line(r->conn, "su", "ok", (uint64_t)0);
	free(directory);
	return result;
}

int
answer_request(const struct options *o, struct blocking_conn *c, struct tsv_line *line,
               struct error *e)
{
	static const char *const verbs[] = {"partition", "range", "input", "shipped", "results"};
	static int (*const handlers[])(struct request *, struct error *) = {
	    send_partition, send_range, send_input, send_shipped, take_results};
	const size_t verb = tsv_take_choice(line, verbs, LENGTH(verbs));
	const char *token = tsv_take(line);
	struct request r = {o, c, line};
	int result = REFUSED;

	if (line->bad)
		fail(e, FAULT_USAGE, "the request is unknown");
	else if (strcmp(token, o->token) != 0)
		fail(e, FAULT_USAGE, "the token is not this job's");
	else
		result = handlers[verb](&r, e);
	if (result == REFUSED)
		blocking_conn_write_error(c, e);
	free(r.path);
	return result < 0 ? -1 : 0;
}
