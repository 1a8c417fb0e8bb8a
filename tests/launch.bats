#!/usr/bin/env bats
# --ssh and --slurm, against OpenSSH's server and a Slurm of three nodes.
# shellcheck disable=SC2016,SC2154 # commands are expanded by the job; helpers set variables

load common
load cluster
load launch

@test "--ssh runs the job on the hosts named, with a key that is on no command line" {
	start_sshd
	printf '#!/bin/sh\n%s\n%s\ncat\n' "$NOTE" "$WAIT" >map.sh
	chmod +x map.sh
	start_job --ssh node-a,root@node-b "${SSH[@]}" -j 2 in -s 20K -R 3 --partitioner range -m ./map.sh --no-speculation
	await started map 4
	equal "$(cut -d' ' -f2 "$COMMON/starts" | sort | xargs)" 'a a b b'
	run ! world bash -c 'cat /proc/[0-9]*/{cmdline,environ} 2>/dev/null | grep -aE "\b[0-9a-f]{64}\b" | grep -aq "mr-worker"'
	go
	exits "$master" 0
	cmp stdout sorted
	equal "$(cat stderr)" ''
	no_process_is_left
	cluster_is_clean
}

@test "--ssh replaces a worker that dies, reads a host's own files, and does without a dead host" {
	start_sshd
	cp in "$DISKS/a/work"
	start_job --ssh node-a,c "${SSH[@]}" -j 1 "node-a:$PWD/in" -s 20K -m "$NOTE; ((MR_PARTITION < 3)) || { $WAIT; }; cat"
	await started map-00003
	await said 'no worker starts on c'
	signal_host KILL a
	go
	exits "$master" 0
	cmp stdout sorted
	started 'map-00000.1 a'
	cluster_is_clean
}

@test "--ssh fails if no host is left, and leaves nothing when its master is killed" {
	start_sshd
	run -1 world mr-master --ssh c "${SSH[@]}" in
	contains "$output" 'Connection refused' 'no machine is left on which a worker starts'
	start_job --ssh node-a,node-b "${SSH[@]}" in -s 20K -m "$NOTE; $WAIT"
	await started ' a$'
	await started ' b$'
	world pkill -KILL -x mr-master
	await no_process_is_left
	equal "$(find "$DISKS"/*/scratch -name 'mr-job-*')" ''
}

no_job_is_queued() {
	[[ -z $(world squeue -h) ]]
}

@test "--slurm asks for nodes, or takes the allocation that it is in, with its CPUs and memory" {
	start_slurm
	start_job --slurm --nodes 3 --slurm-option=--time=5 in -s 10K -R 3 --partitioner range -v -m "$NOTE; $WAIT; cat"
	await started map 12
	equal "$(world squeue -h -o '%D %l')" '3 5:00'
	go
	exits "$master" 0
	cmp stdout sorted
	equal "$(grep -c 'has joined, with 4 slots' stderr)" 3
	await no_job_is_queued
	rm "$COMMON"/{go,starts}
	world salloc -Q -N 2 -c 3 --mem 1000 mr-master --slurm in -s 10K -v -m "$NOTE; $WAIT; cat" >stdout 2>stderr 3>&- &
	await started map 6
	go
	exits $! 0
	cmp stdout sorted
	equal "$(grep -c 'has joined, with 3 slots and 472M' stderr)" 2
	cluster_is_clean
	run -1 world mr-master --slurm --nodes 2 --slurm-option=--partition=none in
	contains "$output" 'invalid partition' 'Slurm gave no allocation'
}

@test "under Slurm a dead worker is replaced, and a lost node does not end the job" {
	start_slurm
	start_job --slurm --nodes 3 -j 1 in -s 10K -v --no-speculation -m "$NOTE; ((MR_PARTITION < 6)) || { $WAIT; }; cat"
	await started 'map-0000[678]' 3
	signal_host KILL b
	await bash -c '(($(grep -c "on b has joined" stderr) == 2))'
	world scontrol update NodeName=c State=DOWN Reason=test
	await said 'the worker on c has left'
	go
	exits "$master" 0
	cmp stdout sorted
	await no_process_is_left
}

@test "scancel leaves a job that can be resumed" {
	start_slurm
	job=(--slurm --nodes 3 -j 1 in -s 10K -o out --no-speculation -m "$NOTE; ((MR_PARTITION < 9)) || { $WAIT; }; cat")
	start_job "${job[@]}"
	await started '^map' 12
	world scancel --name mr
	exits "$master" 1
	said 'the Slurm allocation has ended'
	[[ ! -e out ]]
	await no_job_is_queued
	rm "$COMMON/starts"
	go
	start_job "${job[@]}" --resume
	exits "$master" 0
	cmp out/part-00000 sorted
	run ! started 'map-0000[0-8]'
	cluster_is_clean
}

@test "the example batch script runs under sbatch" {
	start_slurm
	world sbatch --wait --quiet -o "$COMMON/printed" -e "$COMMON/said" "$ROOT/examples/slurm/run"
	diff "$COMMON/printed" "$ROOT/examples/slurm/expected"
}
