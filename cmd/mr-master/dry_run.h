/* dry_run.h - a job as the script that a person would write with the stage programs. */
#pragma once

#include "cli/options.h"

void print_dry_run(struct options *o);
