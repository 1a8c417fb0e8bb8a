/* compress.c - read a .Z file, as an archive of one member. */
#include "container.h"

struct compressed {
	struct container container;
	struct feed *from;
};

static la_ssize_t
read_input(struct archive *archive, void *context, const void **data)
{
	struct compressed *c = context;

	(void)archive;
	return container_take_input(&c->container, c->from, data);
}

struct container *
open_compress(struct feed *from, struct error *e)
{
	struct compressed *c = container_new(sizeof *c, WRAP_COMPRESS);

	c->from = from;
	archive_read_support_filter_compress(c->container.archive);
	archive_read_support_format_raw(c->container.archive);
	archive_read_support_format_empty(c->container.archive);
	archive_read_set_read_callback(c->container.archive, read_input);
	return container_open(&c->container, e);
}
