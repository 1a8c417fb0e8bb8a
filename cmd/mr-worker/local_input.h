/* local_input.h - split the input that is on this machine's own disks. */
#pragma once

#include "master_conn.h"

struct local_input {
	struct master_conn *master;
	pid_t splitter;
	struct task_stats *stats;
	struct async_conn *pieces; /* NULL unless the splitter runs */
};

/* Run mr-split with the words of a "split" message, and send the master its pieces. */
void local_input_split(struct local_input *in, const char *scratch, struct bytes words);
/* Read no more pieces while the master is slow to take them. */
void local_input_throttle(struct local_input *in);
void local_input_close(struct local_input *in);
