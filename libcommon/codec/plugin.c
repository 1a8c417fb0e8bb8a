#include "codec/plugin.h"

const struct codecs_plugin *
load_codecs(struct error *e)
{
	static struct plugin codecs = {"../lib/mr/codecs.so", "mr_codecs"};

	return load_plugin(&codecs, e);
}

const struct archives_plugin *
load_archives(struct error *e)
{
	static struct plugin archives = {"../lib/mr/archives.so", "mr_archives"};

	return load_plugin(&archives, e);
}

const struct hadoop_plugin *
load_hadoop(struct error *e)
{
	static struct plugin hadoop = {"../lib/mr/hadoop.so", "mr_hadoop"};

	return load_plugin(&hadoop, e);
}
