#include "hadoop/codecs.h"

static const char *const endings[] = {[HADOOP_DEFLATE] = ".deflate",
                                      [HADOOP_GZIP] = ".gz",
                                      [HADOOP_BZIP2] = ".bz2",
                                      [HADOOP_SNAPPY] = ".snappy",
                                      [HADOOP_LZ4] = ".lz4",
                                      [HADOOP_ZSTD] = ".zst",
                                      [HADOOP_PLAIN] = ""};

const char *
codec_ending(enum hadoop_codec codec)
{
	return endings[codec];
}

enum hadoop_codec
codec_of_file(const char *path)
{
	const char *ending = strrchr(path, '.');
	enum hadoop_codec codec = 0;

	while (codec < HADOOP_PLAIN && (ending == NULL || strcmp(ending, endings[codec]) != 0))
		codec++;
	return codec;
}

bool
codec_is_common(enum hadoop_codec codec)
{
	return codec != HADOOP_DEFLATE && codec != HADOOP_SNAPPY && codec != HADOOP_LZ4;
}

static const struct hadoop_plugin *
load_hadoop(struct error *e)
{
	static struct plugin hadoop = {"../lib/mr/hadoop.so", "mr_hadoop"};

	return load_plugin(&hadoop, e);
}

static int
open_common(struct decoding *d, const char *path, struct source *raw, struct error *e)
{
	const char *member = "";
	int got;

	d->unpacker = unpack_open(raw, path, -1, 0, (struct unpack_limits){GIB / 4, "."});
	if ((got = unpack_next(d->unpacker, &d->source, &member, e)) < 0)
		return -1;
	return got > 0 && *member == '\0'
	           ? 0
	           : fail(e, FAULT_DATA, "it is an archive, which this input format cannot read");
}

int
decoding_open(struct decoding *d, const char *path, struct source *raw, struct error *e)
{
	const enum hadoop_codec codec = codec_of_file(path);

	*d = (struct decoding){raw};
	if (codec == HADOOP_PLAIN)
		return 0;
	feed_start(&d->feed, raw);
	if (feed_hold(&d->feed, MEMBER_HEAD_SIZE, e) < 0)
		return -1;
	/* A .lz4 file may be the lz4 program's rather than Hadoop's. */
	if (codec_is_common(codec) || sniff_magic(d->feed.held) == WRAP_LZ4)
		return open_common(d, path, &d->feed.source, e);
	if ((d->plugin = load_hadoop(e)) == NULL)
		return -1;
	d->source = d->plugin->open_decoder(codec, &d->feed);
	return 0;
}

void
decoding_close(struct decoding *d)
{
	if (d->plugin != NULL)
		d->plugin->close_decoder(d->source);
	unpack_close(d->unpacker);
	feed_free(&d->feed);
}

struct packer *
hadoop_packer(enum hadoop_codec codec, struct error *e)
{
	const struct hadoop_plugin *plugin;

	if (codec == HADOOP_GZIP || codec == HADOOP_ZSTD)
		return pack_open(codec == HADOOP_GZIP ? PACK_GZIP : PACK_ZSTD, e);
	return (plugin = load_hadoop(e)) != NULL ? pack_with(plugin->encoders[codec]) : NULL;
}
