/* title.h - what ps shows of this process. */
#pragma once

/* Its name, as top and pgrep have it. */
void name_process(const char *name);
/* Its command line. That is overwritten, so nothing may still point into argv. */
void set_title(const char *name, const char *attempt, const char *job);
