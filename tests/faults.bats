#!/usr/bin/env bats
# Failing tasks, lost output and killed processes cost time, never data.

load common
load faults

@test "a command that keeps failing fails the job, with its status and its last words" {
	seq 3 >in
	fails 1 mr-master -o out -m "$NOTE; cat; seq 100 130 >&2; exit 3" in
	contains "$stderr" 'map-00000 failed on attempt 4' 'exit 3`' 'exited with status 3' 'input: in' 130
	[[ $stderr != *$'\n    100'* ]]
	equal "$(starts)" 'map-00000.0 map-00000.1 map-00000.2 map-00000.3'
	[[ ! -e out ]]
	nothing_left
}

@test "--attempts sets how often a task may fail" {
	seq 3 >in
	fails 1 mr-master --attempts 2 -m 'cat; ((MR_ATTEMPT == 2))' in
	mr-master --attempts 3 -m 'cat; ((MR_ATTEMPT == 2))' in | gives "$(seq 3)"
}

@test "a signal fails an attempt, and is named" {
	seq 3 >in
	fails 1 mr-master -m 'cat; kill -KILL $$' in
	contains "$stderr" SIGKILL
	mr-master -m 'cat; ((MR_ATTEMPT > 0)) || kill -KILL $$' in | gives "$(seq 3)"
}

@test "a reducer that reads everything and then fails once gives every row once" {
	seq 50000 >in
	mr-master -R 3 -r 'cat; ((MR_ATTEMPT > 0))' in | sort -n | cmp - in
}

@test "standard output gets nothing from an attempt that fails, nor does standard error" {
	seq 4 >in
	run -0 --separate-stderr mr-master -R 0 --split-records 2 \
		-m 'sed "s/^/$MR_ATTEMPT:/"; echo "try $MR_ATTEMPT" >&2; ((MR_ATTEMPT > 0))' <in
	equal "$output" "$(seq -f 1:%g 4)"
	equal "$stderr" $'try 1\ntry 1'
}

@test "the side files and counters of a failed attempt do not count" {
	seq 3 >in
	mr-master -v -o out -m 'cat; touch "$MR_OUTPUT_DIR/side-$MR_ATTEMPT"
		echo reporter:counter:g,n,5 >&2; ((MR_ATTEMPT > 0))' in 2>log
	equal "$(echo out/*)" 'out/_SUCCESS out/part-00000 out/side-1'
	equal "$(counter 'g: n' log) $(counter 'map input records' log)" '5 3'
}

@test "a command that cannot be run fails the job at once" {
	seq 3 >in
	touch not-executable
	for command in no-such-program ./not-executable; do
		fails 1 mr-master -m "$NOTE; $command" in
		contains "$stderr" "$command" 'cannot be run'
		equal "$(starts)" map-00000.0
	done
}

@test "an input that shrinks or is replaced during the job is an error that names it" {
	for change in 'truncate -s 2 b' 'seq 7 9 >c; mv c b'; do
		seq 3 >a
		seq 4 6 >b
		fails 1 mr-master -j 1 --split-records 3 -m "cat; $change" a b
		contains "$stderr" 'map-00001 failed: b'
	done
}

@test "no progress for --timeout fails an attempt, and ends its processes" {
	seq 3 >in
	fails 1 mr-master --timeout 0.3 --attempts 1 -m 'cat; sleep 600' in
	contains "$stderr" 'no progress for 0.3 seconds' 'sleep 600'
	mr-master --timeout 0.3 -r 'cat; ((MR_ATTEMPT > 0)) || while :; do :; done' in | gives "$(seq 3)"
	nothing_left
}

@test "reading, writing and reporting are each progress, and --timeout 0 needs none" {
	seq 8 >in
	local slowly='for i in {1..8}; do sleep 0.2' pids=() i
	local mappers=("$slowly; read -r; done; seq 8" "cat >/dev/null; $slowly; echo \$i; done"
		"cat; $slowly; echo reporter:status:\$i >&2; done")
	for i in 0 1 2; do
		mr-master --attempts 1 --timeout 1 -m "${mappers[i]}" in >"out$i" &
		pids+=($!)
	done
	mr-master --attempts 1 --timeout 0 -m 'sleep 0.5; cat' in | cmp - in
	for i in 0 1 2; do
		wait "${pids[i]}"
		cmp "out$i" in
	done
}

@test "--max-failed leaves out that share of tasks, lists them, and warns" {
	seq 4 >in
	local job=(mr-master --split-records 1 -m 'awk "/3/ { exit 1 } 1"' in)
	fails 1 "${job[@]}" --max-failed 24 -o out
	fails 1 "${job[@]}" --max-failed-reduces 100 -o out
	for option in --max-failed --max-failed-maps; do
		run -0 "${job[@]}" -q "$option" 25 --overwrite -o out
		contains "$output" 'map-00002 failed' 'skipped 1 failed task, listed in out/_SKIPPED'
		equal "$(xargs <out/part-00000)" '1 2 4'
		equal "$(cat out/_SKIPPED)" $'task\tmap-00002\tin\t4\t2'
	done
}

@test "--max-failed-reduces leaves out a partition" {
	seq 20 >in
	fails 1 mr-master -R 2 -r 'cat; ((MR_PARTITION))' --max-failed-maps 100 -o out in
	mr-master -R 2 -r 'cat; ((MR_PARTITION))' --max-failed-reduces 50 -o out in
	mr-master -R 2 -o whole in
	equal "$(echo out/*)" 'out/_SKIPPED out/_SUCCESS out/part-00001'
	equal "$(cat out/_SKIPPED)" $'task\treduce-00000'
	cmp out/part-00001 whole/part-00001
}

@test "a worker that dies is replaced, and its attempts are not held against their tasks" {
	seq 4 >in
	launch -j 1 --attempts 1 --split-records 2 -m "$NOTE; cat; [ \$MR_TASK = map-00000 ] || $WAIT" in
	for attempt in 0 1 2; do
		await has_started "map-00001.$attempt"
		kill -KILL "$(the_worker)"
	done
	await has_started map-00001.3
	touch go
	ends_with 0
	cmp stdout in
	equal "$(grep -c map-00000 starts)" 1
	nothing_left
}

@test "a worker that falls silent is replaced" {
	seq 3 >in
	launch -s 1M --attempts 1 --worker-timeout 1 -m "$NOTE; cat; ((MR_ATTEMPT > 0)) || sleep 600" in
	await has_started map-00000.0
	kill -STOP "$(the_worker)"
	ends_with 0
	cmp stdout in
	nothing_left
}

@test "a task that kills its worker every time does not go on for ever" {
	seq 3 >in
	fails 1 mr-master -s 1M -m 'up() { cut -d" " -f4 "/proc/$1/stat"; }; kill -KILL "$(up "$(up $PPID)")"; sleep 600' in
	contains "$stderr" 'map-00000 was killed'
	nothing_left
}

@test "a map whose output is removed, emptied, cut or changed runs again, alone" {
	seq 3000 >in
	for harm in rm 'truncate -s 0' 'truncate -s -9' flip; do
		rm -f go
		launch -j 1 --attempts 1 --split-records 1000 -m "$NOTE; cat; [ \$MR_TASK != map-00002 ] || $WAIT" in
		await has_started map-00002.0
		$harm "$(job_directory)/map-00001.0.segment"
		touch go
		ends_with 0
		sort in | cmp - stdout
		equal "$(starts)" 'map-00000.0 map-00001.0 map-00001.1 map-00002.0'
	done
	nothing_left
}

@test "finished reducers run again only if a lost map's new output differs" {
	seq 1000 >in
	local reducer="$NOTE"'; cut -f2; [ "$MR_TASK.$MR_ATTEMPT" != reduce-00000.0 ] || rm "$TMPDIR"/../map-*.segment'
	mr-master -j 1 -R 2 -m 'awk "{ print \$0 + $MR_ATTEMPT \"\t\" \$0 }"' -r "$reducer" in | sort -n | cmp - in
	equal "$(starts)" 'reduce-00000.0 reduce-00000.1 reduce-00001.1'
	mr-master -j 1 -R 2 -m 'sed "s/.*/&\t&/"' -r "$reducer" in | sort -n | cmp - in
	equal "$(starts)" 'reduce-00000.0 reduce-00001.1'
}

@test "a finished part that is cut short is an error, and is not delivered" {
	seq 100 >in
	local reducer='cat; ((MR_PARTITION == 0)) || truncate -s 5 "${MR_OUTPUT_DIR%/reduce-*}"/reduce-00000.0.part'
	fails 1 mr-master -j 1 -R 2 -r "$reducer" in
	contains "$stderr" reduce-00000.0 'changed or removed'
	fails 1 mr-master -j 1 -R 2 -r "$reducer" -o out in
	contains "$stderr" reduce-00000.0 'changed or removed'
	[[ ! -e out ]]
}

@test "time for which the whole job is suspended is not held against it" {
	seq 3 >in
	launch --attempts 1 --timeout 1 --worker-timeout 1 -m "$NOTE; $WAIT; cat" in
	await has_started map-00000.0
	kill -STOP -- "-$master"
	sleep 1.3
	touch go
	kill -CONT -- "-$master"
	ends_with 0
	cmp stdout in
	equal "$(starts)" map-00000.0
}

# A job whose first mapper waits, having started a process in a session of its own.
launch_with_daemon() {
	rm -f starts
	launch "$@" -m "setsid -f sleep 600 >/dev/null; $NOTE; cat; ((MR_ATTEMPT > 0)) || sleep 600"
	await has_started map-00000.0
}

@test "Ctrl-C, SIGTERM and SIGHUP end the job quietly, and leave nothing" {
	seq 3 >in
	for signal in INT TERM HUP; do
		for whole_group in - ''; do
			launch_with_daemon -o out in
			kill "-$signal" -- "$whole_group$master"
			ends_with $((128 + $(kill -l "$signal")))
			equal "$(job_processes)$(cat stderr)" ''
			[[ ! -e out ]]
			nothing_left
		done
	done
}

@test "after kill -9 of any process under the master, the job finishes and leaves nothing" {
	seq 3 >in
	for victim in mr-worker mr-guard mr-runner; do
		launch_with_daemon -s 1M in
		kill -KILL "$(process_named "$victim")"
		ends_with 0
		cmp stdout in
		equal "$(job_processes)" ''
		nothing_left
	done
	rm starts
	launch -r "setsid -f sleep 600 >/dev/null; $NOTE; cat; ((MR_ATTEMPT > 0)) || sleep 600" in
	await has_started reduce-00000.0
	kill -KILL "$(process_named mr-runner)"
	ends_with 0
	cmp stdout in
	nothing_left
}

@test "kill -9 of mr-split fails the job" {
	mkfifo pipe
	exec 5<>pipe
	seq 3 >&5
	launch_with_daemon -o out --split-records 1 pipe
	kill -KILL "$(process_named mr-split)"
	ends_with 1
	contains "$(cat stderr)" 'mr-split was killed'
	[[ ! -e out ]]
	nothing_left
}

@test "kill -9 of the master ends every process, stopped ones too, and the next run clears up" {
	mkfifo pipe
	exec 5<>pipe
	seq 3 >&5
	launch_with_daemon -o out --split-records 1 pipe
	kill -STOP "$(process_named mr-guard)" "$(the_worker)"
	kill -KILL "$master"
	ends_with 137
	await no_job_processes
	[[ -d .out.mr-stage && -d $(job_directory) ]]
	echo a | mr-master | gives a
	nothing_left
}

@test "a stopped guard still ends its attempt when its worker is killed" {
	seq 3 >in
	launch_with_daemon -s 1M in
	kill -STOP "$(process_named mr-guard)"
	kill -KILL "$(the_worker)"
	ends_with 0
	equal "$(job_processes)" ''
}

@test "an attempt's processes end even if its guard is killed while its worker is stopped" {
	seq 3 >in
	launch_with_daemon -s 1M in
	kill -STOP "$(the_worker)"
	kill -KILL "$(process_named mr-guard)" "$(the_worker)"
	ends_with 0
	equal "$(job_processes)" ''
}

@test "a process that the master inherits is left alone" {
	bash -c 'sleep 600 & echo $! >inherited; exec mr-master -o out' <<<a >log 2>&1 3>&-
	kill "$(<inherited)"
}

@test "what a command leaves running ends with its attempt" {
	echo a | mr-master -m 'setsid -f sleep 600 >/dev/null; cat' | gives a
	equal "$(job_processes)" ''
}

@test "a reader that stops early ends the job quietly, and nothing is left" {
	seq 300000 >in
	run -141 bash -o pipefail -c 'mr-master -R 0 -s 100K in | head -1'
	equal "$output" 1
	nothing_left
}
