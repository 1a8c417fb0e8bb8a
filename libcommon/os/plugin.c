#include "os/plugin.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "os/child.h"

const void *
load_plugin(struct plugin *plugin, struct error *e)
{
	if (plugin->table == NULL) {
		char *path = sibling_path(plugin->path);
		void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);

		if (library != NULL)
			plugin->table = dlsym(library, plugin->symbol);
		if (plugin->table == NULL)
			fail(e, FAULT_SYSTEM, "cannot load a plugin: %s", dlerror());
		free(path);
	}
	return plugin->table;
}
