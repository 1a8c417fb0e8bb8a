/* file_observer.h - the part of file_check.h that runs in the tracer, before each call. */
#pragma once

#include "task/misses.h"
#include "trace/recorder.h"

struct file_observer {
	const struct attempt *attempt;
	struct recent_lines noted;
	struct strings completed; /* the directories that have been given placeholders */
};

/* For a struct file_observer. */
access_observer observe_file;
