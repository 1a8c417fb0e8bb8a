#include "input/piece.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"

static const char *const kind_names[] = {
    [PIECE_TEXT] = "text", [PIECE_PACKED] = "packed", [PIECE_FRAMES] = "frames"};

static uint64_t
nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int
hash_ends(int fd, const char *name, uint64_t size, struct bytes start, uint64_t *hash,
          struct error *e)
{
	const struct bytes head = bytes_head(start, IDENTITY_SAMPLE);
	char stored[IDENTITY_SAMPLE];
	struct bytes tail = {stored, MIN(size - head.size, sizeof stored)};
	ssize_t got = (ssize_t)tail.size;

	if (start.size == size)
		tail = bytes_after(start, size - tail.size);
	else if ((got = read_fully(fd, name, stored, tail.size, size - tail.size, e)) < 0)
		return -1;
	*hash = hash_bytes(bytes_head(tail, (size_t)got), hash_bytes(head, 0));
	return 0;
}

int
identify(int fd, const char *name, const struct stat *st, struct bytes head, struct identity *id,
         struct error *e)
{
	*id = (struct identity){st->st_ino, (uint64_t)st->st_size, nanoseconds(st->st_mtim),
	                        nanoseconds(st->st_ctim)};
	return hash_ends(fd, name, id->size, bytes_head(head, id->size), &id->sample, e);
}

struct identity
object_identity(uint64_t size, uint64_t modified)
{
	return (struct identity){1, size, modified};
}

bool
has_sample(int fd, const struct identity *id)
{
	char head[IDENTITY_SAMPLE];
	struct error ignored;
	const ssize_t got = read_fully(fd, "", head, MIN(id->size, sizeof head), 0, &ignored);
	uint64_t sample;

	return got >= 0 &&
	       hash_ends(fd, "", id->size, (struct bytes){head, (size_t)got}, &sample, &ignored) ==
	           0 &&
	       sample == id->sample;
}

int
check_identity(int fd, const char *name, const struct identity *id, struct error *e)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return fail_errno(e, "%s", SHOW(name));
	if (id->inode != 0 && st.st_ino != id->inode)
		return fail(e, FAULT_DATA, "%s: the file was replaced after the job began",
		            SHOW(name));
	if ((uint64_t)st.st_size < id->size)
		return fail(e, FAULT_DATA,
		            "%s: the file shrank from %" PRIu64 " to %jd bytes after the job began",
		            SHOW(name), id->size, (intmax_t)st.st_size);
	if (id->inode == 0 || nanoseconds(st.st_mtim) == id->modified)
		return 0;
	/* An append sets the time before the size, so a file of the same size may be about to grow.
	 */
	lseek(fd, 0, SEEK_HOLE); /* waits for a write that is under way */
	if (has_sample(fd, id) && (id->size <= (size_t)2 * IDENTITY_SAMPLE ||
	                           (fstat(fd, &st) == 0 && (uint64_t)st.st_size > id->size)))
		return 0;
	return fail(e, FAULT_DATA, "%s: the file was changed after the job began", SHOW(name));
}

void
piece_write(const struct piece *p, struct buffer *to)
{
	const struct identity *id = &p->identity;
	const uint64_t parts[] = {id->inode, id->size, id->modified, id->changed, id->sample};

	words_add(to, "usuu+", p->task, p->path, p->offset, p->length);
	for (size_t i = 0; i < LENGTH(parts); i++) {
		buffer_add_byte(to, i == 0 ? '\t' : ':');
		buffer_add_decimal(to, parts[i]);
	}
	words_add(to, "s+", p->host != NULL ? p->host : "-");
	if (p->in_store)
		words_add(to, "ss+", "in", "store");
	if (p->server != NULL)
		words_add(to, "sssu+", "server", p->server, "place", p->place);
	if (p->kind != PIECE_TEXT)
		words_add(to, "ss+", "kind", kind_names[p->kind]);
	if (p->mapper > 0)
		words_add(to, "su+", "mapper", (uint64_t)p->mapper);
	if (strcmp(p->name, p->path) != 0)
		words_add(to, "ss+", "name", p->name);
	if (p->origin != p->offset)
		words_add(to, "su+", "origin", p->origin);
	if (p->line != UNKNOWN_LINE)
		words_add(to, "su+", "line", p->line);
	if (p->header.size > 0)
		words_add(to, "sb+", "header", p->header);
	if (p->columns.size > 0)
		words_add(to, "sb+", "columns", p->columns);
	words_add(to, p->ends_task ? "ss" : "", "ends", "task");
}

static bool
read_identity(const char *text, struct identity *id)
{
	uint64_t *const parts[] = {&id->inode, &id->size, &id->modified, &id->changed, &id->sample};

	for (size_t i = 0; i < LENGTH(parts); i++)
		if (!take_number(&text, parts[i]) ||
		    *text++ != (i + 1 < LENGTH(parts) ? ':' : '\0'))
			return false;
	return true;
}

static void
read_detail(struct words *line, struct piece *p)
{
	const char *name = words_take(line);

	if (strcmp(name, "kind") == 0)
		p->kind = (enum piece_kind)words_take_choice(line, kind_names, LENGTH(kind_names));
	else if (strcmp(name, "mapper") == 0)
		p->mapper = (uint32_t)words_take_number(line, UINT32_MAX);
	else if (strcmp(name, "name") == 0)
		p->name = words_take(line);
	else if (strcmp(name, "origin") == 0)
		p->origin = words_take_number(line, INT64_MAX);
	else if (strcmp(name, "line") == 0)
		p->line = words_take_number(line, INT64_MAX);
	else if (strcmp(name, "header") == 0)
		p->header = words_take_bytes(line);
	else if (strcmp(name, "columns") == 0)
		p->columns = words_take_bytes(line);
	else if (strcmp(name, "in") == 0)
		p->in_store = strcmp(words_take(line), "store") == 0;
	else if (strcmp(name, "server") == 0)
		p->server = words_take(line);
	else if (strcmp(name, "place") == 0)
		p->place = words_take_number(line, INT64_MAX);
	else if (strcmp(name, "ends") == 0)
		p->ends_task = strcmp(words_take(line), "task") == 0;
	else
		line->bad = true;
}

bool
piece_read(struct words *line, struct piece *p)
{
	*p = (struct piece){.task = words_take_number(line, UINT32_MAX), .line = UNKNOWN_LINE};
	p->name = p->path = words_take(line);
	p->origin = p->offset = words_take_number(line, INT64_MAX);
	p->length = words_take_number(line, INT64_MAX);
	line->bad |= !read_identity(words_take(line), &p->identity);
	if (strcmp(p->host = words_take(line), "-") == 0)
		p->host = NULL;
	while (line->rest != NULL)
		read_detail(line, p);
	return !line->bad;
}

uint64_t
piece_fingerprint(const struct piece *p, uint64_t seed)
{
	const struct identity *id = &p->identity;
	const uint64_t numbers[] = {p->origin,    p->length,   p->kind,
	                            p->mapper,    id->inode,   id->inode != 0 ? id->size : 0,
	                            id->modified, id->changed, id->sample};

	seed = hash_bytes((struct bytes){(const char *)numbers, sizeof numbers}, seed);
	return hash_bytes(p->columns, hash_bytes(p->header, hash_bytes(bytes_of(p->name), seed)));
}

void
piece_describe(const struct piece *p, struct buffer *to)
{
	buffer_printf(to, "%s, bytes %" PRIu64 " to %" PRIu64, SHOW(input_name(p->name)), p->origin,
	              p->origin + p->length);
}

const char *
input_name(const char *name)
{
	return strcmp(name, "-") == 0 ? "standard input" : name;
}
