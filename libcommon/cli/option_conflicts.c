/* option_conflicts.c - the options that cannot go together. */
#include "cli/option_table.h"
#include "net/address.h"
#include "sort/budget.h"

#define TCP_NEEDS_KEY                                                                              \
	"--listen on TCP needs --key-file FILE; make one with (umask 077; head -c 32 "             \
	"/dev/urandom "                                                                            \
	">FILE)"

static const char *
cluster_conflict(const struct options *o)
{
	if (o->tenant != NULL)
		return NULL;
	if (is_submitted(o) && is_clustered(o))
		return "a submitted job runs on its master's workers: drop --slurm, --ssh and "
		       "--listen";
	if (is_submitted(o))
		return o->http != NULL ? "mr-job page shows a submitted job: drop --http" : NULL;
	if (o->slurm && o->ssh.count > 0)
		return "give --slurm or --ssh, not both";
	if (!o->slurm && o->nodes + o->slurm_options.count > 0)
		return "--nodes and --slurm-option need --slurm";
	if (o->ssh.count == 0 && o->ssh_options.count > 0)
		return "--ssh-option needs --ssh";
	if (o->listen != NULL && address_is_tcp(o->listen) && o->key == NULL &&
	    !launches_workers(o))
		return TCP_NEEDS_KEY;
	if (o->listen != NULL && !address_is_tcp(o->listen))
		return "--listen takes HOST:PORT, or :PORT for every address";
	if (o->key != NULL && (!is_clustered(o) || strcmp(o->key, "-") == 0))
		return "--key-file names a file, and goes with --listen";

	return NULL;
}

/* What mr-master refuses, each with its reason. */
static const char *
job_conflict(const struct options *o)
{
	const bool aggregates = o->spec.aggregate_count > 0,
	           reduces = o->reducer != NULL || o->combiner != NULL;

	if (o->reducers == 0 && (aggregates || reduces))
		return "-R 0 does not sort, so it takes no -a, -c or -r";
	if (o->reducers == 0 && o->spec.partitioner != PARTITION_HASH)
		return "-R 0 has no partitions, so it takes no --partitioner";
	if (o->reducers == REDUCERS_AUTO && o->spec.partitioner == PARTITION_FIELD)
		return "--partitioner field needs a number for -R";
	if (o->output == NULL && (o->overwrite || o->resume || o->by_key))
		return "--overwrite, --resume, --update and --output-by-key need -o";
	if (o->pieces != NULL && (o->input_count > 0 || o->overwrite))
		return "--pieces stands instead of inputs, and cannot go with --overwrite or "
		       "--update";
	if (o->wrap == NULL && o->wrap_only.count > 0)
		return "--wrap-only needs --wrap";
	return cluster_conflict(o);
}

const char *
options_conflict(const struct options *o, enum program_mask program)
{
	if (o->spec.aggregate_count > 0 && (o->reducer != NULL || o->combiner != NULL))
		return "-a stands instead of -c and -r";
	if (o->per_key && o->reducer == NULL && o->combiner == NULL)
		return "--per-key needs a reducer: give -r";
	if (o->parts > 0 && (o->reducer != NULL || o->combiner != NULL || o->by_key))
		return "--parts takes no -r, -c or --output-by-key";
	if (o->split_size > 0 && o->split_records > 0)
		return "give -s or --split-records, not both";
	if (has_no_slots(o) && !(program == MASTER && (is_clustered(o) || is_submitted(o))) &&
	    program != POOL)
		return "-j takes a number from 1; only a master with --listen can do without slots";
	if (o->memory > 0 && program == MASTER && is_clustered(o) &&
	    o->memory < CLUSTER_LEAST_MEMORY)
		return "--memory must be at least 96M on a cluster";
	if (o->verbose && o->quiet)
		return "give -v or -q, not both";
	if (program == SPILL && (o->reducers == 0 || o->reducers == REDUCERS_AUTO))
		return "-R needs a number of partitions, from 1";
	if (o->memory > 0 && program == MASTER && o->memory < JOB_LEAST_MEMORY)
		return "--memory must be at least 32M";
	if (o->memory > 0 && o->memory < STAGE_LEAST_MEMORY)
		return "--memory must be at least 4M";
	if (program == POOL && (o->state == NULL || o->listen == NULL))
		return "a standing master needs --state DIR and --listen ADDRESS";
	for (size_t i = 0; program == POOL && i < o->given_count; i++)
		if (o->given[i].spec == spec_named("listen") && address_is_tcp(o->given[i].value) &&
		    o->key == NULL)
			return TCP_NEEDS_KEY;
	return program == MASTER ? job_conflict(o) : NULL;
}
