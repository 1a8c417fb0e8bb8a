#include "codec/compress.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "codec/plugin.h"

struct compressor {
	const struct encoder *encoder;
	void *state;
};

struct compressor *
compressor_new(const struct encoder *encoder)
{
	struct compressor *c = allocate(1, sizeof *c);

	*c = (struct compressor){encoder, encoder->open()};
	return c;
}

struct compressor *
compressor_open(enum compression compression, struct error *e)
{
	const struct codecs_plugin *plugin = load_codecs(e);

	assert(compression != COMPRESS_NONE);
	if (plugin == NULL)
		return NULL;
	return compressor_new(compression == COMPRESS_GZIP ? plugin->gzip : plugin->zstd);
}

int
compress_frames(struct compressor *c, struct bytes data, struct buffer *out, struct error *e)
{
	return c->encoder->compress(c->state, data, out, e);
}

void
compressor_close(struct compressor *c)
{
	if (c != NULL)
		c->encoder->close(c->state);
	free(c);
}
