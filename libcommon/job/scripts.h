/* scripts.h - notice when the files behind a command change. */
#pragma once

#include <stdint.h>

/*
 * Fold into a hash the identity of each file that the command's words name, here or through
 * PATH: programs, scripts, tables. What it only writes or tests for is left out.
 */
uint64_t scripts_fingerprint(const char *command, uint64_t seed);
