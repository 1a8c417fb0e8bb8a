/* identity.h - tell a file that has only grown from one that was replaced or rewritten. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct identity {
	uint64_t inode; /* 0 for a spooled piece, and then only the size is checked */
	uint64_t size;
	uint64_t modified, changed; /* nanoseconds */
	uint64_t sample;            /* a hash of both ends; of all of a spooled piece */
};

enum { IDENTITY_SAMPLE = 1024 };

/* head has the first IDENTITY_SAMPLE bytes or more. If it is the whole file, nothing is read. */
int identify(int fd, const char *name, const struct stat *st, struct bytes head,
             struct identity *id, struct error *e) MUST_CHECK;
/* A FAULT_DATA unless the file is the same, or has only grown. */
int check_identity(int fd, const char *name, const struct identity *id, struct error *e) MUST_CHECK;
/* Does a file start as the identified one did, and have its last bytes in their place? */
bool has_sample(int fd, const struct identity *id);
/* Is the file the same, and has not even been renamed? */
bool is_untouched(int fd, const struct identity *id);

/* Is the sample a hash of every byte? */
static inline bool
identity_covers_all(const struct identity *id)
{
	return id->inode == 0 || id->size <= (size_t)2 * IDENTITY_SAMPLE;
}

/* An object has no inode, and never grows. */
struct identity object_identity(uint64_t size, uint64_t modified);
