/* overview.h - the answer to the request "overview". */
#pragma once

#include "job_masters.h"

void overview_write(const struct job_masters *masters, struct buffer *to);
