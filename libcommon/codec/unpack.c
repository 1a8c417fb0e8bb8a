#include "codec/unpack.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/scratch.h"
#include "base/tree.h"
#include "codec/decoder.h"
#include "codec/hidden.h"
#include "codec/zip.h"

/* Some bytes, and the decoder or archive reader that they turned out to need, if any. */
struct layer {
	struct feed feed;
	struct share memory;
	struct decoder decoder;
	struct container *container;
	int copy;         /* of a zip archive that was not a file, or -1 */
	size_t name_size; /* how much of the unpacker's name leads here */
};

struct unpacker {
	struct source *raw; /* until it is started on */
	const char *raw_name;
	int fd;
	uint64_t size;
	struct unpack_limits limits; /* memory is what no layer holds */
	bool frames_only;
	const struct archives_plugin *archives;
	struct buffer name;
	unsigned count;
	struct layer layers[UNPACK_DEPTH_MOST + 1]; /* from raw inwards */
};

static struct layer *
push_layer(struct unpacker *u, struct source *from)
{
	struct layer *layer = &u->layers[u->count++];

	feed_start(&layer->feed, from);
	layer->memory = (struct share){&u->limits.memory};
	layer->copy = -1;
	layer->name_size = u->name.size;
	return layer;
}

static void
pop_layer(struct unpacker *u)
{
	struct layer *layer = &u->layers[--u->count];

	if (layer->container != NULL)
		u->archives->close(layer->container);
	layer->container = NULL;
	decoder_free(&layer->decoder);
	close_fd(&layer->copy);
	share_release(&layer->memory);
}

static int
copy_to_scratch(struct layer *layer, const char *scratch, struct error *e)
{
	struct feed *feed = &layer->feed;
	int got;

	if ((layer->copy = open_nameless(scratch, e)) < 0)
		return -1;
	while ((got = feed_hold(feed, 1, e)) > 0)
		if (write_fully(layer->copy, scratch, feed_take(feed, feed->held.size), e) < 0)
			return -1;
	return got;
}

/* Only the directory at its end says for sure what a zip archive holds, so it must be a file. */
static int
open_zip(struct unpacker *u, struct layer *layer, struct error *e)
{
	uint64_t size = u->size;
	int fd = u->fd, got;

	if (fd < 0 || u->count > 1) {
		if (copy_to_scratch(layer, u->limits.scratch, e) < 0)
			return -1;
		fd = layer->copy;
		size = layer->feed.offset;
	}
	if ((got = zip_check(fd, &size, &layer->memory, e)) <= 0)
		return got;
	return (layer->container = u->archives->open_zip(fd, size, e)) != NULL ? 0 : -1;
}

static int
open_archive(struct unpacker *u, struct layer *layer, enum wrapping wrapping, struct error *e)
{
	if ((u->archives = load_archives(e)) == NULL)
		return -1;
	if (wrapping == WRAP_ZIP)
		return open_zip(u, layer, e);
	return (layer->container = u->archives->open_tar(&layer->feed, e)) != NULL ? 0 : -1;
}

static int
hold_head(struct feed *feed, struct error *e)
{
	while (!feed->ended && sniff_needs_more(feed->held))
		if (feed_hold(feed, feed->held.size + 1, e) < 0)
			return -1;
	return 0;
}

/* Add layers until the plain bytes of the named file come out (1), or an archive is opened (0). */
static int
look_into(struct unpacker *u, struct source *from, const char *name, struct error *e)
{
	for (bool decoded = false;; decoded = true) {
		struct layer *layer = push_layer(u, from);
		enum wrapping wrapping;

		if (u->frames_only && u->count > 1)
			return 1;
		if (hold_head(&layer->feed, e) < 0)
			return -1;
		wrapping = u->frames_only ? WRAP_SKIPPABLE : sniff(name, layer->feed.held);
		if (wrapping == WRAP_NONE && !decoded && layer->feed.ended &&
		    is_stump(name, layer->feed.held))
			return fail(e, FAULT_DATA, "the file is cut short at byte %zu",
			            layer->feed.held.size);
		if (wrapping == WRAP_NONE)
			return 1;
		if (u->count > UNPACK_DEPTH_MOST)
			return fail(e, FAULT_DATA,
			            "compressed files and archives are nested more than %d deep",
			            UNPACK_DEPTH_MOST);
		if (wrapping == WRAP_TAR || wrapping == WRAP_ZIP)
			return open_archive(u, layer, wrapping, e);
		decoder_start(&layer->decoder, &layer->feed, &layer->memory, !u->frames_only);
		from = &layer->decoder.source;
	}
}

static void
add_to_name(struct buffer *name, const char *path)
{
	while (path[0] == '.' && path[1] == '/')
		path += 2;
	if (name->size > 0)
		buffer_add_byte(name, '/');
	buffer_add(name, bytes_of(path));
}

static int
drain(struct source *from, struct error *e)
{
	char ignored[16 * KIB];
	ssize_t got;

	while ((got = from->read(from, ignored, sizeof ignored, e)) > 0)
		continue;
	return (int)got;
}

/* Find the innermost layer's next member that is to be read. Returns 1, 0 or -1. */
static int
next_in_layer(struct unpacker *u, struct source **data, struct error *e)
{
	struct layer *layer = &u->layers[u->count - 1];

	while (layer->container != NULL) {
		struct member member;
		int got;

		u->name.size = layer->name_size;
		if ((got = u->archives->next(layer->container, &member, e)) <= 0)
			return got;
		add_to_name(&u->name, member.name);
		/* A symbolic link holds only a path. If its target is a member, that is read by
		 * itself. */
		if (member.kind != MEMBER_FILE && member.kind != MEMBER_HARD_LINK)
			continue;
		if (is_hidden_path(member.name)) {
			if (drain(member.data, e) < 0)
				return -1;
		} else if (member.kind == MEMBER_HARD_LINK) {
			return fail(
			    e, FAULT_DATA,
			    "a hard link's data cannot be read again; make the archive with "
			    "tar --hard-dereference");
		} else {
			*data = member.data;
			return 1;
		}
	}
	return 0;
}

static int
find_plain_bytes(struct unpacker *u, struct error *e)
{
	struct source *from = u->raw;
	int got = from != NULL ? look_into(u, from, u->raw_name, e) : 0;

	u->raw = NULL;
	while (got == 0 && u->count > 0) {
		if ((got = next_in_layer(u, &from, e)) == 0)
			pop_layer(u);
		else if (got > 0)
			got = look_into(u, from, buffer_string(&u->name), e);
	}
	return got;
}

int
unpack_next(struct unpacker *u, struct source **member, const char **name, struct error *e)
{
	int got = find_plain_bytes(u, e);

	if (got > 0) {
		*member = &u->layers[u->count - 1].feed.source;
		*name = buffer_string(&u->name);
	} else if (got < 0 && u->name.size > 0 && !u->layers[0].feed.failed) {
		fail_at(e, "%s", show(buffer_bytes(&u->name)).text);
	}
	return got;
}

int
unpack_next_entry(struct unpacker *u, struct member *member, struct error *e)
{
	int got = u->raw != NULL ? look_into(u, u->raw, u->raw_name, e) : 0;
	struct container *archive;

	u->raw = NULL;
	if (got != 0)
		return got < 0 ? -1 : fail(e, FAULT_DATA, "not a tar or zip archive");
	archive = u->layers[u->count - 1].container;
	return archive != NULL ? u->archives->next(archive, member, e) : 0;
}

struct unpacker *
unpack_open(struct source *raw, const char *name, int fd, uint64_t size,
            struct unpack_limits limits)
{
	struct unpacker *u = allocate(1, sizeof *u);

	u->raw = raw;
	u->raw_name = name;
	u->fd = fd;
	u->size = size;
	u->limits = limits;
	return u;
}

struct unpacker *
unpack_open_frames(struct source *raw, struct unpack_limits limits)
{
	struct unpacker *u = unpack_open(raw, "", -1, 0, limits);

	u->frames_only = true;
	return u;
}

unsigned
unpack_depth(const struct unpacker *u)
{
	return u->count > 0 ? u->count - 1 : 0;
}

void
unpack_close(struct unpacker *u)
{
	if (u == NULL)
		return;
	while (u->count > 0)
		pop_layer(u);
	for (size_t i = 0; i < LENGTH(u->layers); i++)
		feed_free(&u->layers[i].feed);
	buffer_free(&u->name);
	free(u);
}
