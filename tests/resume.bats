#!/usr/bin/env bats
# --resume goes on from the journal.

load common
load faults

# Three maps and two reducers, one at a time, of which one fails if a file is named for it.
job() {
	mr-master -j 1 --attempts 1 --split-records 2 -R 2 -o out --resume -m "$NOTE; sh mapper" \
		-r "$NOTE; sh reducer" "$@" a b
}

prepare() {
	seq 4 >a
	seq 5 6 >b
	echo 'cat; [ ! -e "stop-$MR_TASK" ]' | tee mapper >reducer
}

stop_at() {
	touch "stop-$1"
	fails 1 job "${@:2}"
	rm "stop-$1"
}

fail_at() {
	prepare
	stop_at "$@"
	rm starts
}

tasks_run() {
	starts | sed 's/-0000//g; s/\.[0-9]*//g'
}

is_right() {
	equal "$(sort out/* | xargs)" "${1:-1 2 3 4 5 6}"
	nothing_left
}

@test "with nothing to resume, a job starts afresh" {
	prepare
	run -0 job
	equal "$output$(tasks_run)" 'map0 map1 map2 reduce0 reduce1'
	is_right
}

@test "a failed job goes on where it stopped, however often, and counts each task once" {
	fail_at map-00001
	stop_at reduce-00001
	equal "$(starts)" 'map-00001.1 map-00002.0 reduce-00000.0 reduce-00001.0'
	job -v -j 2 -S 100M 2>log
	equal "$(starts)" reduce-00001.1
	equal "$(counter 'map input records' log) $(counter 'reduce input records' log)" '6 6'
	contains "$(cat log)" 'took over 3 of 3 map tasks and 1 of 2 reduce tasks' 'ran 1 task: not finished before'
	is_right
}

# killed_then_resumed OPTION...: the first run has those, and is killed in its third map.
killed_then_resumed() {
	seq 6 >in
	local job=(-j 1 --split-records 2 -o out -m "$NOTE; cat; [ \$MR_TASK != map-00002 ] || $WAIT" in)
	launch "$@" "${job[@]}"
	await has_started map-00002.0
	kill -KILL "$master"
	ends_with 137
	await no_job_processes
	rm starts
	touch go
	mr-master --resume "${job[@]}" 2>log
	is_right
}

@test "a job goes on after kill -9" {
	killed_then_resumed --resume
	equal "$(starts)" map-00002.1
}

@test "commands that were not traced are run again, and the job says why" {
	killed_then_resumed
	equal "$(starts)" 'map-00000.1 map-00001.1 map-00002.1'
	contains "$(cat log)" 'ran 2 tasks: the earlier run was not started with --resume'
}

@test "after a reboot that empties the scratch directory, finished reducers still count" {
	fail_at reduce-00001
	rm -r "$(job_directory)"
	job
	equal "$(tasks_run)" 'map0 map1 map2 reduce1'
	is_right
}

@test "a finished map whose output was emptied or damaged runs again" {
	for harm in 'truncate -s 0' flip; do
		rm -rf out
		fail_at map-00002
		$harm "$(job_directory)/map-00001.0.segment"
		job
		equal "$(tasks_run)" 'map1 map2 reduce0 reduce1'
		is_right
	done
}

@test "a finished reducer whose part was changed runs again" {
	fail_at reduce-00001
	echo 7 >>.out.mr-stage/reduce-00000.0.part
	job
	equal "$(tasks_run)" 'reduce0 reduce1'
	is_right
}

@test "a changed input is mapped again, even at the same size and time" {
	fail_at reduce-00001
	touch -r b times
	seq 7 8 >b
	touch -r times b
	job
	equal "$(tasks_run)" 'map2 reduce0 reduce1'
	is_right '1 2 3 4 7 8'
}

@test "a changed mapper script redoes everything, and a changed reducer only the reducers" {
	fail_at reduce-00001
	echo 'sed s/^/m/' >mapper
	job
	equal "$(tasks_run)" 'map0 map1 map2 reduce0 reduce1'
	is_right 'm1 m2 m3 m4 m5 m6'
	rm -r out
	fail_at reduce-00001
	echo 'sed s/^/r/' >reducer
	job
	equal "$(tasks_run)" 'reduce0 reduce1'
	is_right 'r1 r2 r3 r4 r5 r6'
}

@test "changed options redo what they bear on" {
	for option in -k1,1r --env=A=b -R3 --compress=gzip; do
		fail_at reduce-00001
		job "$option"
		case $option in
		-R3) equal "$(tasks_run)" 'map0 map1 map2 reduce0 reduce1 reduce2' ;;
		--compress*) equal "$(tasks_run)" 'reduce0 reduce1' ;;
		*) equal "$(tasks_run)" 'map0 map1 map2 reduce0 reduce1' ;;
		esac
		job "$option" -o fresh
		diff -r out fresh
		rm -r out fresh
	done
}

@test "piped input is resumed by its content" {
	local job=(mr-master -j 1 --resume --split-records 2 -o out -m "$NOTE; cat" -r 'cat; [ -e go ]')
	fails 1 "${job[@]}" < <(seq 4)
	rm starts
	touch go
	printf '1\n2\n5\n6\n' | "${job[@]}"
	equal "$(tasks_run)" map1
	is_right '1 2 5 6'
}

@test "side files and skipped records of finished tasks survive, unless skipping is withdrawn" {
	printf '1\nX\n' >in
	local job=(mr-master --resume -o out -m "$NOTE; touch \$MR_OUTPUT_DIR/side; awk '/X/ { exit 1 } 1'" -r 'cat; [ -e go ]' in)
	fails 1 "${job[@]}" --skip-bad 1
	rm starts
	touch go
	"${job[@]}" --skip-bad 1
	equal "$(starts)$(echo out/*)" 'out/_SKIPPED out/_SUCCESS out/part-00000 out/side'
	rm -r out go
	fails 1 "${job[@]}" --skip-bad 1
	touch go
	fails 1 "${job[@]}"
	contains "$stderr" 'map-00000 failed'
}

@test "a run that is refused for want of --overwrite leaves the work to be resumed" {
	mr-master -o out <<<old
	fail_at reduce-00001 --overwrite
	fails 1 job
	job --overwrite
	equal "$(tasks_run)" reduce1
	is_right
}

@test "resumable work outlasts other jobs, but not a fresh run for its output, or a week" {
	fail_at reduce-00001
	mr-master -o other a
	[[ -d .out.mr-stage && -d $(job_directory) ]]
	mr-master -o out a b
	is_right
	rm -r out
	fail_at reduce-00001
	touch -d '8 days ago' "$(job_directory)/keep"
	mr-master a
	nothing_left
}

@test "a version 1 journal is read, and resumed from" {
	run -0 mr-job status "$ROOT/tests/samples/job"
	contains "${lines[0]}" 'job 5a3b1e0000000001 failed'
	equal "$(awk 'NR > 2 { print $1, $2 }' <<<"$output" | xargs)" \
		'map-00000.0 committed map-00001.0 committed reduce-00000.0 failed'
	counter 'map input records' <(mr-job counters "$ROOT/tests/samples/job") | gives 4
	mkdir .out.mr-stage
	cat "$ROOT/tests/samples/job/journal" >.out.mr-stage/journal
	mr-master --resume -o out -m 'echo "$MR_JOB.$MR_ATTEMPT"' <<<a 2>log
	contains "$(cat log)" 'ran 2 tasks: an earlier release of mr did the work'
	is_right 5a3b1e0000000001.1
}
