/* fuzz.h - what the fuzz targets share. */
#pragma once

#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A padded copy, which can be changed and read as a string. */
static inline struct buffer
copy_of(const void *data, size_t size)
{
	struct buffer copy = {0};

	buffer_add(&copy, (struct bytes){data, size});
	buffer_string(&copy);
	return copy;
}

/* A file in memory that holds the data. The caller closes it. */
static inline int
file_of(struct bytes data)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	struct error e;

	if (fd < 0 || write_fully(fd, "", data, &e) < 0)
		abort();
	return fd;
}
