/* version.h - the order of sort -V. */
#pragma once

#include "base/buffer.h"

/* Append bytes that compare as text does under sort -V, and are no prefix of another's. */
void version_encode(struct bytes text, bool fold, struct buffer *to);
