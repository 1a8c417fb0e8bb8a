#include "plan/sizing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/tsv_line.h"
#include "os/machine.h"
#include "plan/reservation.h"
#include "sort/budget.h"

/* What the master and its worker have resident, and the process that guards an attempt. */
#define SUPERVISORS_MEMORY (4 * MIB)
#define GUARD_MEMORY (1 * MIB)
/* What the master holds for each task, in the task table and the scheduler, with room to spare. */
enum { TASK_MEMORY = 256 };
/* The tasks may take an eighth of --memory. That much is free once the splitter has ended. */
enum { MEMORY_FOR_EACH_TASK = 8 * TASK_MEMORY };

uint64_t
slots_within(uint64_t wanted, uint64_t memory, bool in_cluster)
{
	/* A slot's processes and threads, with room for a pipeline; what the worker has open for
	 * it. */
	enum { SLOT_THREADS = 12, SLOT_DESCRIPTORS = 3, SPARE_THREADS = 4, SPARE_DESCRIPTORS = 32 };
	const uint64_t descriptors = machine_descriptors_most();
	uint64_t slots = wanted > 0 ? wanted : machine_cpus(), threads;

	slots = MIN(slots, (descriptors - MIN(descriptors, SPARE_DESCRIPTORS)) / SLOT_DESCRIPTORS);
	threads = machine_threads(slots * SLOT_THREADS + SPARE_THREADS);
	slots = (threads - MIN(threads, SPARE_THREADS)) / SLOT_THREADS;
	return MAX(MIN(slots, memory / (in_cluster ? CLUSTER_SLOT_MEMORY : SLOT_LEAST_MEMORY)), 1);
}

uint64_t
job_slots(const struct plan *p)
{
	return slots_within(p->resources.slots, attempts_memory(p, true), is_clustered(p));
}

uint64_t
splitter_memory(const struct plan *p)
{
	return MAX(p->resources.memory / 8, 8 * MIB);
}

struct splitter_shares
splitter_shares(uint64_t memory)
{
	const uint64_t list = MAX(MIN(memory / 2, 16 * MIB), STAGE_LEAST_MEMORY),
	               spare = memory - list;

	return (struct splitter_shares){list, spare,
	                                MAX(MIN(spare / 2, record_limit(SIZE_MAX)), 64 * KIB)};
}

uint64_t
server_memory(uint64_t memory)
{
	return MIN(MAX(memory / 32, SERVER_LEAST_MEMORY), 520 * MIB);
}

uint64_t
cluster_overhead(uint64_t memory)
{
	return server_memory(memory) + TLS_MEMORY + 4 * MIB;
}

uint64_t
attempts_memory(const struct plan *p, bool splitting)
{
	return p->resources.memory - SUPERVISORS_MEMORY -
	       (is_clustered(p) ? cluster_overhead(p->resources.memory) : 0) -
	       (splitting ? splitter_memory(p) : 0);
}

uint64_t
own_worker_memory(const struct plan *p, bool splitting, uint64_t maps)
{
	return attempts_memory(p, splitting) - maps * TASK_MEMORY;
}

uint64_t
tasks_within(uint64_t memory)
{
	return MIN(memory / MEMORY_FOR_EACH_TASK, MAX_TASKS);
}

uint64_t
mebibytes_for_tasks(uint64_t tasks)
{
	return (tasks * MEMORY_FOR_EACH_TASK + MIB - 1) / MIB;
}

int
check_reduce_tasks(const struct plan *p, uint32_t count, struct error *e)
{
	if (count <= tasks_within(p->resources.memory))
		return 0;
	return fail(e, FAULT_DATA,
	            "there is no memory for %" PRIu32 " reduce tasks: give -S %" PRIu64
	            "M, or a smaller -R",
	            count, mebibytes_for_tasks(count));
}

/* The mapping stage's share is such that it and the sorting one take equally long lines. */
struct stage_memory
stage_memory(const struct plan *p, uint64_t memory, bool is_packed, bool has_tls)
{
	const bool maps = p->commands.mappers.count > 0 || p->reducers == 0,
	           sorts = p->reducers > 0;
	const uint64_t all = MAX(memory, SLOT_LEAST_MEMORY) - GUARD_MEMORY;
	uint64_t spare = all - (uint64_t)(maps + sorts) * PROCESS_OVERHEAD -
	                 (has_tls && memory >= CLUSTER_SLOT_MEMORY ? TLS_MEMORY : 0);
	struct stage_memory s = {.decode = is_packed ? spare * 2 / 3 : 0, .reduce = all};

	/* Few decoders need more than zstd --long does, and none more than its largest window. */
	s.decode = MIN(MIN(s.decode, MAX(spare / 3, 160 * MIB)), 2 * GIB + 64 * MIB);
	spare -= s.decode;
	s.map = !maps ? 0 : sorts ? spare / 5 : spare;
	s.sort = MAX(PROCESS_OVERHEAD + spare - s.map, STAGE_LEAST_MEMORY);
	s.map = MAX(PROCESS_OVERHEAD + s.map, STAGE_LEAST_MEMORY);
	return s;
}

/*
 * It must take nothing that tasks would refuse, or --keep would change a job's outcome. So it has
 * the limits of the splitter, and of a map that has all slots once the splitter has ended.
 */
struct direct_limits
direct_limits(const struct plan *p, bool has_packed_pieces, uint32_t readers)
{
	const struct splitter_shares split = splitter_shares(splitter_memory(p));
	const uint64_t keyed = record_limit(
	    stage_memory(p, own_worker_memory(p, false, 1), has_packed_pieces, false).sort);

	return (struct direct_limits){split.decode / readers, MIN(split.record, keyed) / readers,
	                              keyed / readers};
}

uint32_t
direct_readers(const struct plan *p, uint32_t slots, uint32_t wanted)
{
	return (uint32_t)MAX(MIN(MIN(slots, wanted), p->resources.memory / DIRECT_LEAST_MEMORY), 1);
}

/* For less, another thread costs more in page faults than it saves. */
uint32_t
direct_merge_threads(uint32_t slots, uint64_t size)
{
	return (uint32_t)MIN(slots, size / (8 * MIB) + 1);
}

/* Could a user tell how tasks are cut: through a command, the parts, or what is left out? */
static bool
cuts_are_visible(const struct plan *p)
{
	return has_command(p, PHASE_MAP) || p->reducers == 0 || p->input.split_size > 0 ||
	       p->input.split_records > 0 || p->faults.max_failed[PHASE_MAP] > 0 ||
	       p->output.reuse != NULL;
}

/* The slots of other machines are not known until they join, so these are what was asked for. */
static uint64_t
expected_slots(const struct plan *p, uint64_t own)
{
	enum { USUAL_MACHINES = 8 };
	const uint64_t each = p->resources.slots > 0 ? p->resources.slots : machine_cpus();
	uint64_t slots = p->cluster.nodes * each + p->pool.slots;

	for (size_t i = 0; i < p->cluster.ssh.count; i++) {
		const uint64_t given = ssh_host_of(p->cluster.ssh.items[i]).slots;

		slots += given > 0 ? given : each;
	}
	return slots > 0 ? slots : USUAL_MACHINES * MAX(each, own);
}

/* How many equal tasks -s fit makes, at the least. Machines differ, so they get several rounds. */
static uint64_t
fitting_tasks(const struct plan *p, uint64_t slots)
{
	enum { CLUSTER_ROUNDS = 4 };
	const struct reservation r = job_reservation(p);
	const uint64_t most = p->resources.phase_slots[PHASE_MAP],
	               tasks = is_local_job(p)
	                           ? commands_at_once(
	                                 r, (struct capacity){(uint32_t)slots, machine_total(p)})
	                           : CLUSTER_ROUNDS * expected_slots(p, slots) / r.cpus;

	if (is_local_job(p) && most > 0 && most < tasks)
		return most;
	return MAX(MIN(tasks, tasks_within(p->resources.memory) / 4), 1);
}

/* Tasks with -a gain from seeing much at once. Lines are best sorted without a spill. */
struct split_sizes
split_sizes(const struct plan *p, uint64_t slots)
{
	/* A later run must cut as this one does, and a cluster's slots are not known. */
	const bool knows_machine = !p->output.resume && is_local_job(p);
	const bool aggregates = sort_spec_shrinks(&p->spec);
	const uint64_t sort = stage_memory(p, attempts_memory(p, true) / slots, false, false).sort;

	if (p->input.split_size == SPLIT_FIT)
		return (struct split_sizes){fitting_tasks(p, slots)};
	if (cuts_are_visible(p))
		return (struct split_sizes){.alone = p->output.reuse != NULL};
	if (!knows_machine)
		return (struct split_sizes){aggregates ? 4 : 0, aggregates ? 256 * MIB : 0,
		                            .spread = !is_local_job(p)};
	return (struct split_sizes){
	    slots, aggregates ? GIB : MIN(lone_buffer_size(sort) * 5 / 8, 32 * MIB)};
}

uint32_t
partitions_for(const struct plan *p, uint64_t input_size)
{
	enum { AUTO_MOST = 1000 };

	return p->reducers == REDUCERS_AUTO ? (uint32_t)MIN(input_size / (128 * MIB) + 1, AUTO_MOST)
	                                    : p->spec.partitions;
}

/* Many small partitions share reduce tasks, since each task costs as much as several of them. */
uint32_t
parts_per_task(const struct plan *p, uint64_t input_size, uint64_t slots)
{
	enum { MANY = 64, SMALL = 2 * MIB, TASKS_LEAST = 8, TASK_SIZE = 16 * MIB };
	const uint64_t partitions = partitions_for(p, input_size), tasks = MAX(slots, TASKS_LEAST);
	const uint64_t size_each = input_size / partitions + 1;
	const bool would_show = has_command(p, PHASE_REDUCE) || p->output.by_key ||
	                        p->output.no_empty_parts ||
	                        p->faults.max_failed[PHASE_REDUCE] > 0 || p->output.resume;
	/* A mapper may make far more than it reads, and then every slot of a cluster is needed. */
	const bool may_idle_slots = p->commands.mappers.count > 0 && !is_local_job(p);

	if (partitions < MAX(MANY, tasks) || size_each > SMALL || would_show || may_idle_slots)
		return 1;
	return (uint32_t)MIN(partitions / tasks, TASK_SIZE / size_each);
}

static void
write_without_secret(const struct setting *s, const char *value, void *buffer)
{
	char *shown = copy_string(value);

	if (s->type == SETTING_ENV)
		shown[strcspn(shown, "=")] = '\0';
	setting_write(s, shown, buffer);
	free(shown);
}

void
plan_dump(const struct plan *p, struct buffer *to)
{
	const uint64_t slots = job_slots(p), memory = attempts_memory(p, false) / slots;
	const struct stage_memory stages = stage_memory(p, memory, false, is_clustered(p));
	const struct split_sizes split = split_sizes(p, slots);

	plan_visit(p, write_without_secret, to);
	tsv_add(to, "su", "slots", slots);
	tsv_add(to, "su", "most tasks", tasks_within(p->resources.memory));
	tsv_add(to, "suuu", "split", split.even, split.size, (uint64_t)split.alone);
	tsv_add(to, "suuuu", "attempt memory", memory, stages.map, stages.sort, stages.reduce);
}
