#include "codec/compress.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/plugin.h"

struct compressor {
	const struct encoder *encoder; /* NULL for COMPRESS_NONE */
	void *state;
};

struct compressor *
compressor_new(const struct encoder *encoder)
{
	struct compressor *c = allocate(1, sizeof *c);

	*c = (struct compressor){encoder, encoder != NULL ? encoder->open() : NULL};
	return c;
}

struct compressor *
compressor_open(enum compression compression, struct error *e)
{
	const struct codecs_plugin *plugin;

	if (compression == COMPRESS_NONE)
		return compressor_new(NULL);
	if ((plugin = load_codecs(e)) == NULL)
		return NULL;
	return compressor_new(compression == COMPRESS_GZIP ? plugin->gzip : plugin->zstd);
}

int
compress_frames(struct compressor *c, struct bytes data, struct buffer *out, struct error *e)
{
	if (c->encoder != NULL)
		return c->encoder->compress(c->state, data, out, e);
	buffer_add(out, data);
	return 0;
}

void
compressor_close(struct compressor *c)
{
	if (c != NULL && c->encoder != NULL)
		c->encoder->close(c->state);
	free(c);
}
