#include "codec/pack.h"

#include <stdlib.h>

#include "base/memory.h"
#include "codec/plugin.h"

struct packer {
	const struct encoder *encoder; /* NULL for PACK_NONE */
	void *state;
};

struct packer *
pack_with(const struct encoder *encoder)
{
	struct packer *p = allocate(1, sizeof *p);

	*p = (struct packer){encoder, encoder != NULL ? encoder->open() : NULL};
	return p;
}

struct packer *
pack_open(enum packing packing, struct error *e)
{
	const struct codecs_plugin *plugin;

	if (packing == PACK_NONE)
		return pack_with(NULL);
	if ((plugin = load_codecs(e)) == NULL)
		return NULL;
	return pack_with(packing == PACK_GZIP ? plugin->gzip : plugin->zstd);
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
