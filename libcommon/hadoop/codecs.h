/* codecs.h - the compressed files that Hadoop knows by their names. */
#pragma once

#include "codec/compress.h"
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

struct decoding {
	struct source *source; /* the plain bytes */
	struct unpacker *unpacker;
};

/* Close it even on failure. */
int decoding_open(struct decoding *d, const char *path, struct source *raw, struct error *e)
    MUST_CHECK;
void decoding_close(struct decoding *d);
/* NULL, with e filled, on failure. */
struct compressor *hadoop_compressor(enum hadoop_codec codec, struct error *e);
