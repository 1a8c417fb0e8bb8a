#include "pool/job_state.h"

const char *const job_state_names[JOB_STATE_COUNT] = {
    [JOB_ARRIVING] = "arriving",   [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",
    [JOB_SUCCEEDED] = "succeeded", [JOB_FAILED] = "failed", [JOB_KILLED] = "killed"};
