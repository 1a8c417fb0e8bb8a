/* block_codec.h - zstd for blocks. It is a plugin, so that a task that needs none does not load it.
 */
#pragma once

#include "os/plugin.h"

struct block_codec;

struct block_codec_plugin {
	/* For one thread, in either direction. */
	struct block_codec *(*open)(void);
	/* Returns the size, or 0 if that would be over the room. */
	size_t (*compress)(struct block_codec *s, struct bytes plain, char *to, size_t room);
	/* False unless it gives just that many bytes. */
	bool (*decompress)(struct block_codec *s, struct bytes packed, char *to, size_t size);
	void (*close)(struct block_codec *s);
};

extern EXPORTED const struct block_codec_plugin mr_block_codec;

/* Zeroed, it is not open. */
struct block_coder {
	const struct block_codec_plugin *plugin;
	struct block_codec *state;
};

/* Each does nothing if it has been done. */
int block_coder_open(struct block_coder *s, struct error *e) MUST_CHECK;
void block_coder_close(struct block_coder *s);
