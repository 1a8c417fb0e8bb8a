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

extern const char *const codec_endings[HADOOP_PLAIN + 1];

enum hadoop_codec codec_of_file(const char *path);

/* Replace *data by its plain bytes, if the name says that it is compressed. Close *u even on
 * failure. */
int decode_by_name(const char *path, struct source **data, struct unpacker **u, struct error *e)
    MUST_CHECK;
/* NULL, with e filled, on failure. */
struct compressor *hadoop_compressor(enum hadoop_codec codec, struct error *e);
