/* general.h - the order of sort -g. */
#pragma once

#include "base/buffer.h"

/* Append bytes that compare as padded text does under sort -g, and are no prefix of another's. */
void general_encode(struct bytes text, struct buffer *to);
