/*
 * modules.h - link the caller's Python modules that a job's scripts import. Python finds modules in
 * a listing, so no trace would show one missing. Other files are not linked, since a script that
 * writes a file of the same name would then overwrite the user's.
 */
#pragma once

#include "base/buffer.h"

/* Call it once all else is in the shipped directory. */
void link_imported_modules(const struct strings *commands, const char *shipped);
