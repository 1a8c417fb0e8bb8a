/* plugin.h - load a library that is slow to start, and that most runs never need. */
#pragma once

#include "base/error.h"

#define EXPORTED __attribute__((visibility("default")))

struct plugin {
	const char *path, *symbol; /* the path is from the programs' directory */
	const void *_Atomic table;
};

const void *load_plugin(struct plugin *plugin, struct error *e);
