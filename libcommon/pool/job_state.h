/* job_state.h - how a job stands at a standing master, in its journal and in its answers. */
#pragma once

enum job_state {
	JOB_ARRIVING, /* it is being submitted, and clients are not told of it */
	JOB_QUEUED,
	JOB_RUNNING,
	JOB_SUCCEEDED, /* from here on, it is over */
	JOB_FAILED,
	JOB_KILLED,
	JOB_STATE_COUNT
};

extern const char *const job_state_names[JOB_STATE_COUNT];
