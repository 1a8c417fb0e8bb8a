#include "shuffle/tree_transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/tree.h"

struct sending {
	struct blocking_conn *conn;
	size_t root_size;
};

static int
send_entry(const char *path, const struct stat *st, void *sending, struct error *e)
{
	const struct sending *s = sending;
	const char *name = path + s->root_size + 1;
	char target[PATH_MAX] = "";
	struct fd_source file;
	int result;

	if (path[s->root_size] == '\0')
		return 0;
	if (S_ISDIR(st->st_mode)) {
		blocking_conn_write_line(s->conn, "ssu", "directory", name,
		                         (uint64_t)(st->st_mode & 0777));
		return blocking_conn_flush(s->conn, e);
	}
	if (S_ISLNK(st->st_mode) && readlink(path, target, sizeof target - 1) >= 0) {
		blocking_conn_write_line(s->conn, "sss", "link", name, target);
		return blocking_conn_flush(s->conn, e);
	}
	if (!S_ISREG(st->st_mode))
		return fail(e, FAULT_DATA, "%s: not a file, a directory or a link", SHOW(path));
	file = fd_source(open_file(path, O_RDONLY, e), path);
	blocking_conn_write_line(s->conn, "ssuu", "file", name, (uint64_t)(st->st_mode & 0777),
	                         (uint64_t)st->st_size);
	result = file.fd < 0 ? -1 : blocking_conn_drain(s->conn, &file.source, e);
	close_fd(&file.fd);
	return result;
}

int
tree_transfer_send(struct blocking_conn *c, const char *directory, struct error *e)
{
	if (tree_walk(directory, send_entry, &(struct sending){c, strlen(directory)}, e) < 0)
		return -1;
	blocking_conn_write_line(c, "s", "end");
	return 0;
}

/* A name's directory must be one that the tree has made, and so neither a link nor "..". */
static bool
lies_inside(const char *path, const char *root)
{
	char *parent = parent_directory(path), *real = realpath(parent, NULL);
	const bool inside = real != NULL && strcmp(real, parent) == 0 && starts_with(real, root);

	free(real);
	free(parent);
	return inside;
}

static int
receive_file(struct blocking_conn *c, const char *path, mode_t mode, struct error *e)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int result =
	    fd < 0 ? fail_errno(e, "%s", SHOW(path)) : source_copy(&c->source, fd, path, e);

	if (fd >= 0)
		result = close_written(fd, path, result, e);
	return result;
}

/* Returns 0 at the end of the tree. */
static int
receive_entry(struct blocking_conn *c, const char *root, struct tsv_line *line, struct error *e)
{
	enum { DIRECTORY, LINK, REGULAR, END };
	static const char *const kinds[] = {"directory", "link", "file", "end"};
	const size_t kind = tsv_take_choice(line, kinds, LENGTH(kinds));
	char *path = kind == END ? NULL : format_string("%s/%s", root, tsv_take(line));
	const char *target = kind == LINK ? tsv_take(line) : "";
	const mode_t mode = kind == LINK || kind == END ? 0 : (mode_t)tsv_take_number(line, 0777);
	int result = 1;

	c->announced = kind == REGULAR ? tsv_take_number(line, INT64_MAX) : 0;
	if (kind == END)
		return 0;
	if (line->bad || !lies_inside(path, root))
		result = fail(e, FAULT_DATA, "the results are malformed");
	else if (kind == REGULAR)
		result = receive_file(c, path, mode, e) < 0 ? -1 : 1;
	else if ((kind == LINK ? symlink(target, path) : mkdir(path, mode | S_IRWXU)) < 0)
		result = fail_errno(e, "%s", SHOW(path));
	free(path);
	return result;
}

int
tree_transfer_receive(struct blocking_conn *c, const char *directory, bool durable, struct error *e)
{
	char *root = mkdir(directory, 0700) == 0 ? realpath(directory, NULL) : NULL;
	int got = root != NULL ? 1 : fail_errno(e, "%s", SHOW(directory));
	struct tsv_line line;

	while (got > 0)
		if ((got = blocking_conn_read_line(c, &line, e)) == 0)
			got = fail(e, FAULT_SYSTEM, "the connection closed early");
		else if (got > 0)
			got = receive_entry(c, root, &line, e);
	if (got == 0 && durable)
		got = tree_sync(root, e);
	if (got < 0 && root != NULL)
		tree_remove(root);
	free(root);
	return got;
}
