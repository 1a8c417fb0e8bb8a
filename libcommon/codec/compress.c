#include "codec/compress.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/plugin.h"

struct compressor {
	const struct encoder *encoder; /* NULL for COMPRESS_NONE */
	void *state;
};

struct compressor *
pack_with(const struct encoder *encoder)
{
	struct compressor *p = allocate(1, sizeof *p);

	*p = (struct compressor){encoder, encoder != NULL ? encoder->open() : NULL};
	return p;
}

struct compressor *
compressor_open(enum compression compression, struct error *e)
{
	const struct codecs_plugin *plugin;

	if (compression == COMPRESS_NONE)
		return pack_with(NULL);
	if ((plugin = load_codecs(e)) == NULL)
		return NULL;
	return pack_with(compression == COMPRESS_GZIP ? plugin->gzip : plugin->zstd);
}

int
compress_frames(struct compressor *p, struct bytes data, struct buffer *out, struct error *e)
{
	if (p->encoder != NULL)
		return p->encoder->pack(p->state, data, out, e);
	buffer_add(out, data);
	return 0;
}

void
compressor_close(struct compressor *p)
{
	if (p != NULL && p->encoder != NULL)
		p->encoder->close(p->state);
	free(p);
}
