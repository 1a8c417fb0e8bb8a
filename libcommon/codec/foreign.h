/* foreign.h - formats that hold no lines of text, and that we cannot decode into any. */
#pragma once

#include "base/bytes.h"

/* What a file is, as in "a Parquet file", or NULL if it may be text. The name may be "". */
const char *foreign_format(const char *name, struct bytes head);
/* Could more bytes show that it is foreign? */
bool may_start_foreign(struct bytes head);
