#include "shuffle/parcel.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/tree.h"

struct sending {
	struct channel *channel;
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
		channel_say(s->channel, "ssu", "directory", name, (uint64_t)(st->st_mode & 0777));
		return channel_flush(s->channel, e);
	}
	if (S_ISLNK(st->st_mode) && readlink(path, target, sizeof target - 1) >= 0) {
		channel_say(s->channel, "sss", "link", name, target);
		return channel_flush(s->channel, e);
	}
	if (!S_ISREG(st->st_mode))
		return fail(e, FAULT_DATA, "%s: not a file, a directory or a link", SHOW(path));
	file = fd_source(open_file(path, O_RDONLY, e), path);
	channel_say(s->channel, "ssuu", "file", name, (uint64_t)(st->st_mode & 0777),
	            (uint64_t)st->st_size);
	result = file.fd < 0 ? -1 : channel_drain(s->channel, &file.source, e);
	close_fd(&file.fd);
	return result;
}

int
parcel_send(struct channel *c, const char *directory, struct error *e)
{
	if (tree_walk(directory, send_entry, &(struct sending){c, strlen(directory)}, e) < 0)
		return -1;
	channel_say(c, "s", "end");
	return 0;
}

/* A name's directory must be one that the parcel has made, and so neither a link nor "..". */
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
receive_file(struct channel *c, const char *path, mode_t mode, struct error *e)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int result =
	    fd < 0 ? fail_errno(e, "%s", SHOW(path)) : source_copy(&c->source, fd, path, e);

	if (fd >= 0)
		result = close_written(fd, path, result, e);
	return result;
}

/* Returns 0 at the end of the parcel. */
static int
receive_entry(struct channel *c, const char *root, struct words *line, struct error *e)
{
	enum { DIRECTORY, LINK, REGULAR, END };
	static const char *const kinds[] = {"directory", "link", "file", "end"};
	const size_t kind = words_take_choice(line, kinds, LENGTH(kinds));
	char *path = kind == END ? NULL : format_string("%s/%s", root, words_take(line));
	const char *target = kind == LINK ? words_take(line) : "";
	const mode_t mode = kind == LINK || kind == END ? 0 : (mode_t)words_take_number(line, 0777);
	int result = 1;

	c->announced = kind == REGULAR ? words_take_number(line, INT64_MAX) : 0;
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
parcel_receive(struct channel *c, const char *directory, bool durable, struct error *e)
{
	char *root = mkdir(directory, 0700) == 0 ? realpath(directory, NULL) : NULL;
	int got = root != NULL ? 1 : fail_errno(e, "%s", SHOW(directory));
	struct words line;

	while (got > 0)
		if ((got = channel_read_line(c, &line, e)) == 0)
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
