#include "codec/pack.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/plugin.h"

struct packer {
	const struct encoder *encoder; /* NULL for PACK_NONE */
	void *state;
};

struct packer *
pack_open(enum packing packing, struct error *e)
{
	const struct codecs_plugin *plugin = NULL;
	struct packer *p;

	if (packing != PACK_NONE && (plugin = load_codecs(e)) == NULL)
		return NULL;
	p = allocate(1, sizeof *p);
	if (plugin != NULL) {
		p->encoder = packing == PACK_GZIP ? plugin->gzip : plugin->zstd;
		p->state = p->encoder->open();
	}
	return p;
}

int
pack_frames(struct packer *p, struct bytes data, struct buffer *out, struct error *e)
{
	if (p->encoder != NULL)
		return p->encoder->pack(p->state, data, out, e);
	buffer_add(out, data);
	return 0;
}

void
pack_close(struct packer *p)
{
	if (p != NULL && p->encoder != NULL)
		p->encoder->close(p->state);
	free(p);
}
