/* squeeze.h - zstd for blocks. It is a plugin, so that a task that needs none does not load it. */
#pragma once

#include "base/plugin.h"

struct squeezer;

struct squeeze_plugin {
	/* For one thread, in either direction. */
	struct squeezer *(*open)(void);
	/* Returns the size, or 0 if that would be over the room. */
	size_t (*compress)(struct squeezer *s, struct bytes plain, char *to, size_t room);
	/* False unless it gives just that many bytes. */
	bool (*decompress)(struct squeezer *s, struct bytes packed, char *to, size_t size);
	void (*close)(struct squeezer *s);
};

extern EXPORTED const struct squeeze_plugin mr_squeeze;

/* Zeroed, it is not open. */
struct squeezing {
	const struct squeeze_plugin *plugin;
	struct squeezer *state;
};

/* Each does nothing if it has been done. */
int squeezing_open(struct squeezing *s, struct error *e) MUST_CHECK;
void squeezing_close(struct squeezing *s);
