#include "proto/worker_protocol.h"

#include "proto/fields.h"

void
from_worker_free(struct from_worker *m)
{
	if (m->kind == FROM_WORKER_PROGRESS || m->kind == FROM_WORKER_ENDED)
		counters_free(m->kind == FROM_WORKER_ENDED ? &m->ended.counters
		                                           : &m->progress.counters);
}

static void
split_fault_write(const void *message, struct buffer *to)
{
	const struct from_worker *m = message;

	tsv_add(to, "s+", m->split.failed ? fault_name(m->split.fault) : "-");
}

static void
split_fault_read(void *message, struct tsv_line *line)
{
	struct from_worker *m = message;
	const char *name = tsv_take(line);

	m->split.failed = strcmp(name, "-") != 0;
	m->split.fault = fault_named(name);
}

static const char *const log_endings[] = {LOG_ENDING, DEBUG_ENDING};
static const char *const miss_kinds[MISS_KINDS] = {"unshipped", "outside",  "routine",
                                                   "listing",   "untraced", "written"};

/* clang-format off */
#define OWNER struct to_worker
static const struct line_format to_worker[] = {
	[TO_WORKER_JOB] = {"job", FIELDS(VERSION_IS(PROTOCOL_VERSION), TEXT(job))},
	[TO_WORKER_OPTION] = {"option", FIELDS(OPTION(option))},
	[TO_WORKER_RUN] = {"run", FIELDS(ASSIGNMENT(run))},
	[TO_WORKER_KILL] = {"kill", FIELDS(ATTEMPT(attempt))},
	[TO_WORKER_ERROR] = {"error", FIELDS(REFUSAL(error))},
	[TO_WORKER_VARIABLE] = {"variable", FIELDS(TEXT(variable))},
	[TO_WORKER_NAME] = {"name", FIELDS(TEXT(name))},
	[TO_WORKER_CLUSTER] = {"cluster", FIELDS(TEXT(cluster.key), NUMBER(cluster.port, UINT16_MAX),
	    FLAG(cluster.is_wide), FLAG(cluster.keeps), TEXT(cluster.output), TEXT(cluster.manifest),
	    TEXT(cluster.probe), TEXT(cluster.probe_text))},
	[TO_WORKER_PIECE] = {"piece", FIELDS(WORDS(words))},
	[TO_WORKER_OFFER] = {"offer", FIELDS(ATTEMPT(attempt))},
	[TO_WORKER_SPLIT] = {"split", FIELDS(WORDS(words))},
	[TO_WORKER_CHECK] = {"check", FIELDS(ATTEMPT(check.id), BYTES(check.dependencies))},
	[TO_WORKER_COUNT] = {"count", FIELDS(NUMBER(count, MAX_TASKS))},
	[TO_WORKER_OUTPUT] = {"output", FIELDS(ATTEMPT(output.id), NUMBER(output.server, MAX_TASKS))},
	[TO_WORKER_MISSING] = {"missing", FIELDS(NUMBER(missing.task, MAX_TASKS), FLAG(missing.is_final))},
	[TO_WORKER_SERVER] = {"server", FIELDS(NUMBER(server.number, MAX_TASKS), TEXT(server.address))},
	[TO_WORKER_UPLOAD] = {"upload", FIELDS(TEXT(probe))},
	[TO_WORKER_AWAIT] = {"await", FIELDS(NUMBER(count, INT64_MAX))},
	[TO_WORKER_BYE] = {"bye", FIELDS(FLAG(keep))},
	[TO_WORKER_POOL] = {"pool", FIELDS(VERSION_IS(PROTOCOL_VERSION), NUMBER(timeout, UINT32_MAX))},
	[TO_WORKER_OPEN] = {"open", FIELDS(TEXT(open.job), TEXT(open.user), TEXT(open.key),
	    NUMBER(open.port, UINT16_MAX), NUMBER(open.node, UINT32_MAX), TEXT(open.host))},
	[TO_WORKER_CLOSE] = {"close", FIELDS(TEXT(job))},
};
const struct schema to_worker_schema = SCHEMA(to_worker);
#undef OWNER

#define OWNER struct from_worker
static const struct line_format from_worker[] = {
	[FROM_WORKER_HELLO] = {"hello", FIELDS(VERSION_IS(PROTOCOL_VERSION),
	    BETWEEN(hello.slots, 1, MAX_SLOTS), NUMBER(hello.memory, INT64_MAX),
	    MORE_IF(hello.is_remote), TEXT(hello.name), TEXT(hello.dialled),
	    NUMBER(hello.phase_slots[PHASE_MAP], MAX_SLOTS),
	    NUMBER(hello.phase_slots[PHASE_REDUCE], MAX_SLOTS), OPTIONAL,
	    NUMBER(hello.node, UINT32_MAX), OPTIONAL, NUMBER(hello.machine_memory, INT64_MAX))},
	[FROM_WORKER_PROGRESS] = {"progress", FIELDS(ATTEMPT(progress.id),
	    NUMBER(progress.millionths, PROGRESS_WHOLE), NUMBER(progress.size, UINT64_MAX),
	    BYTES(progress.status), MORE_IF(progress.has_counters), COUNTS(progress.counters))},
	[FROM_WORKER_ALIVE] = {"alive"},
	[FROM_WORKER_ENDED] = {"ended", FIELDS(OUTCOME(ended))},
	[FROM_WORKER_HAVE] = {"have", FIELDS(ATTEMPT(have.id), HASH(have.digest))},
	[FROM_WORKER_READY] = {"ready", FIELDS(NUMBER(ready.port, UINT16_MAX),
	    FLAG(ready.shares_output))},
	[FROM_WORKER_CHECKED] = {"checked", FIELDS(ATTEMPT(checked.id), HASH(checked.hash),
	    TEXT(checked.objection))},
	[FROM_WORKER_UNFIT] = {"unfit", FIELDS(TEXT(cause))},
	[FROM_WORKER_LOG] = {"log", FIELDS(ATTEMPT(log.id), TEXT_AMONG(log.ending, log_endings),
	    BYTES(log.text))},
	[FROM_WORKER_UNFETCHED] = {"unfetched", FIELDS(TEXT(unfetched.id), TEXT(unfetched.cause))},
	[FROM_WORKER_MISSED] = {"missed", FIELDS(ATTEMPT(missed.id), CHOICE(missed.kind, miss_kinds),
	    TEXT(missed.text), NUMBER(missed.names, UINT64_MAX))},
	[FROM_WORKER_PIECE] = {"piece", FIELDS(WORDS(words))},
	[FROM_WORKER_SPLIT] = {"split", FIELDS(CUSTOM_WHOLE(split_fault), TEXT(split.cause))},
	[FROM_WORKER_NODE] = {"node", FIELDS(TEXT(node.name), TEXT(node.user),
	    NUMBER(node.slots, MAX_SLOTS), NUMBER(node.memory, INT64_MAX), OPTIONAL,
	    NUMBER(node.machine_memory, INT64_MAX))},
	[FROM_WORKER_CLOSED] = {"closed", FIELDS(TEXT(closed.job), NUMBER(closed.port, UINT16_MAX),
	    TEXT(closed.cause))},
};
const struct schema from_worker_schema = SCHEMA(from_worker);
