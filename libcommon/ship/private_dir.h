/* private_dir.h - make the directory in which one attempt's commands run, from the shipped files.
 */
#pragma once

#include "plan/plan.h"

/*
 * Programs such as find, tar and cp -a do not follow symbolic links. So where the directory stands
 * for the caller's, it has hard links in directories of its own, and should be on the file system
 * of the job's first directory. Otherwise it has a symbolic link to each name, as in Hadoop.
 */
int private_dir_make(const struct plan *plan, const char *directory, struct error *e) MUST_CHECK;
