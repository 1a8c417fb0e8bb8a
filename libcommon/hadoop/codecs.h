/* codecs.h - the compressed files that Hadoop knows by their names. */
#pragma once

#include "codec/pack.h"
#include "codec/plugin.h"
#include "codec/unpack.h"

enum hadoop_codec {
	HADOOP_DEFLATE,
	HADOOP_GZIP,
	HADOOP_BZIP2,
	HADOOP_SNAPPY,
	HADOOP_LZ4,
	HADOOP_ZSTD,
	HADOOP_PLAIN
};

const char *codec_ending(enum hadoop_codec codec);
enum hadoop_codec codec_of_file(const char *path);
/* Is it one that any mr program reads? The others have no magic number. */
bool codec_is_common(enum hadoop_codec codec);

/* What only Hadoop's formats need. Loaded when it is first used, like the other plugins. */
struct hadoop_plugin {
	/* For deflate, snappy and lz4. Closing the state is freeing it with close_decoder. */
	struct source *(*open_decoder)(enum hadoop_codec codec, struct feed *from);
	void (*close_decoder)(struct source *decoder);
	/* For those and bzip2. */
	const struct encoder *encoders[HADOOP_PLAIN];
};

extern EXPORTED const struct hadoop_plugin mr_hadoop;

struct decoding {
	struct source *source; /* the plain bytes */
	struct unpacker *unpacker;
	struct feed feed;
	const struct hadoop_plugin *plugin;
};

/* Close it even on failure. */
int decoding_open(struct decoding *d, const char *path, struct source *raw, struct error *e)
    MUST_CHECK;
void decoding_close(struct decoding *d);
/* NULL, with e filled, on failure. */
struct packer *hadoop_packer(enum hadoop_codec codec, struct error *e);
