/*
 * dependencies.h - what an attempt's commands depended on, as lines of words, and whether all that
 * still stands. mr-journal(5) has the format.
 */
#pragma once

#include "base/error.h"
#include "trace/state.h"

/* The first lines say which machine this is, and what its environment holds. */
void dependencies_begin(struct buffer *to);
/* digest may be 0. */
void dependencies_write_path(const char *path, uint64_t stamp, uint64_t digest, struct buffer *to);
/* Of a directory. */
void dependencies_write_time(const char *path, uint64_t modified, struct buffer *to);
/* left_out is what dependencies_add_name has made of the names that do not count. */
void dependencies_write_listing(const char *path, const struct listing *l, bool without_outputs,
                                struct bytes left_out, struct buffer *to);
void dependencies_add_name(const char *name, struct buffer *to);
void dependencies_end(struct buffer *to);
/* Instead of all those. */
void dependencies_write_unknown(const char *reason, struct buffer *to);

/* Fail, and say what has changed, unless commands would find all as it was. */
int dependencies_check(struct bytes text, const struct strings *unlisted, struct error *e)
    MUST_CHECK;
