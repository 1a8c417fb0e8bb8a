/*
 * zip.h - check what libarchive does not in a zip file. It takes any directory that it finds near
 * the end and believes each member's own header, so it can leave members out and report success.
 */
#pragma once

#include "codec/share.h"

/*
 * Check that the first *size bytes of fd are one archive whose directory agrees with its members,
 * and claim the memory to read it. Returns 1, 0 if it is empty, or -1. The comment and padding are
 * taken off *size.
 */
int zip_check(int fd, uint64_t *size, struct share *memory, struct error *e) MUST_CHECK;
