/* scratch.h - choose among scratch directories, and make files there. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* $TMPDIR, or else /tmp. */
const char *default_scratch(void);
/* A private file in directory that vanishes when it is closed. */
int open_nameless(const char *directory, struct error *e) MUST_CHECK;
/* A scratch directory with less room than this is full. */
#define LEAST_ROOM (16 * MIB)
/* The bytes that can still be written in a directory. */
uint64_t directory_room(const char *directory);
/* Which directory to use at this turn: the first from there on with room, or else the roomiest. */
size_t next_with_room(const struct strings *directories, size_t turn, uint64_t wanted);
