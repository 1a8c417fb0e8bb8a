#include "os/task_stats.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/tsv_line.h"
#include "os/machine.h"

static const char *const counter_names[COUNTER_COUNT] = {
    [MAP_INPUT_RECORDS] = "map input records",
    [MAP_INPUT_BYTES] = "map input bytes",
    [MAP_OUTPUT_RECORDS] = "map output records",
    [MAP_OUTPUT_BYTES] = "map output bytes",
    [COMBINE_INPUT_RECORDS] = "combine input records",
    [COMBINE_INPUT_BYTES] = "combine input bytes",
    [COMBINE_OUTPUT_RECORDS] = "combine output records",
    [COMBINE_OUTPUT_BYTES] = "combine output bytes",
    [SPILLS] = "spills",
    [SPILLED_RECORDS] = "spilled records",
    [SPILLED_BYTES] = "spilled bytes",
    [SEGMENT_RECORDS] = "segment records",
    [SEGMENT_BYTES] = "segment bytes",
    [MERGES] = "merges",
    [MERGED_RECORDS] = "merged records",
    [MERGED_BYTES] = "merged bytes",
    [REDUCE_INPUT_KEYS] = "reduce input keys",
    [REDUCE_INPUT_RECORDS] = "reduce input records",
    [REDUCE_INPUT_BYTES] = "reduce input bytes",
    [REDUCE_OUTPUT_RECORDS] = "reduce output records",
    [REDUCE_OUTPUT_BYTES] = "reduce output bytes",
    [FETCHED_OUTPUTS] = "fetched outputs",
    [FETCHED_BYTES] = "fetched bytes",
    [FETCHED_TO_DISK] = "fetched bytes put on disk",
    [FETCH_CONNECTIONS] = "fetch connections",
    [FETCH_FAILURES] = "fetch failures",
    [SERVED_INPUT_BYTES] = "input bytes from other hosts",
    [HOST_LOCAL_MAPS] = "host-local maps",
    [RACK_LOCAL_MAPS] = "rack-local maps",
    [OFF_RACK_MAPS] = "off-rack maps",
    [SKIPPED_RECORDS] = "skipped records",
    [SKIPPED_FILES] = "skipped files",
    [KEYLESS_MAP_RECORDS] = "records sorted by tasks that saw no key field",
    [KEYLESS_OUTPUT_RECORDS] = "records written by tasks that saw no key field",
};

static struct meter own_meter;
struct meter *meter = &own_meter;

static struct meter *
map_meter(int fd)
{
	struct meter *m = mmap(NULL, sizeof *m, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return m == MAP_FAILED ? NULL : m;
}

void
meter_attach(void)
{
	const char *variable = getenv(METER_VARIABLE);
	struct meter *shared;
	uint64_t fd;

	if (variable == NULL || !parse_number(variable, 3, INT_MAX, &fd) ||
	    (shared = map_meter((int)fd)) == NULL)
		return;
	close((int)fd);
	unsetenv(METER_VARIABLE);
	meter = shared;
	if (meter->descriptor_limit > 0)
		limit_descriptors(meter->descriptor_limit);
	meter->stages[meter->stage_count++ % METER_STAGES] = getpid();
}

bool
meter_is_shared(void)
{
	return meter != &own_meter;
}

struct meter *
meter_create(int *fd, struct error *e)
{
	struct meter *m = NULL;

	*fd = memfd_create("mr-meter", MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, sizeof *m) < 0 || (m = map_meter(*fd)) == NULL) {
		fail_errno(e, "cannot share memory with a task");
		close_fd(fd);
		return NULL;
	}
	m->descriptor_limit = descriptor_limit_before();
	return m;
}

void
meter_share(int fd, struct strings *settings)
{
	fcntl(fd, F_SETFD, 0);
	strings_adopt(settings, format_string(METER_VARIABLE "=%d", fd));
}

void
meter_destroy(struct meter *m)
{
	if (m != NULL)
		munmap(m, sizeof *m);
}

void
meter_count(enum counter records, uint64_t count, uint64_t bytes)
{
	if (records != NO_COUNTER) {
		meter_add(records, count);
		meter_add(records + 1, bytes);
	}
}

void
meter_count_chunk(enum counter records, struct bytes chunk, char terminator)
{
	if (records != NO_COUNTER)
		meter_count(records, scan_count(chunk, terminator), chunk.size);
}

void
meter_limit_tasks(struct meter *m, uint32_t limit)
{
	if (atomic_exchange(&m->task_limit, limit) != limit)
		syscall(SYS_futex, &m->task_limit, FUTEX_WAKE, 1);
}

void
meter_await_task(uint64_t task)
{
	for (uint32_t limit; (limit = meter->task_limit) > 0 && task >= limit;)
		syscall(SYS_futex, &meter->task_limit, FUTEX_WAIT, limit, NULL);
}

void
meter_fail(struct meter *m, const struct error *e)
{
	if (!atomic_exchange(&m->failed, true))
		m->failure = *e;
}

const char *
counter_name(enum counter counter)
{
	return counter_names[counter];
}

void
rank_key(struct large_key largest[LARGEST_KEYS], struct bytes key, uint64_t records)
{
	size_t place = LARGEST_KEYS;

	while (place > 0 && largest[place - 1].records < records)
		place--;
	if (place == LARGEST_KEYS)
		return;
	memmove(&largest[place + 1], &largest[place], (LARGEST_KEYS - place - 1) * sizeof *largest);
	key = bytes_head(key, sizeof largest->text);
	largest[place] = (struct large_key){.records = records, .size = (uint32_t)key.size};
	if (key.size > 0)
		memcpy(largest[place].text, key.data, key.size);
}
