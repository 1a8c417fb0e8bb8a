#!/usr/bin/env bats
# Looking into a job, and running one of its stages again.

load common
load faults

# keep STATUS ARGUMENT...: run a job with --keep, and leave its directory in $kept.
keep() {
	run "-$1" --separate-stderr mr-master --keep "${@:2}"
	kept=${stderr##*the job is kept in }
	[[ -d $kept ]]
}

@test "status shows each attempt's fate and what it used" {
	seq 1000 >in
	keep 0 -o out -m 'cat; echo reporter:status:nearly >&2; ((MR_ATTEMPT > 0))' in
	run -0 mr-job status "$kept"
	contains "${lines[0]}" "job ${kept##*-} succeeded"
	equal "$(awk 'NR > 2 { print $1, $2, ($5 > 0), $6 }' <<<"$output")" \
		$'map-00000.0 failed 1 3893\nmap-00000.1 committed 1 3893\nreduce-00000.0 committed 1 3893'
	contains "${lines[2]}" 'exited with status 1'
	printed=$(mr-job status --json "$kept" map-00000.1)
	contains "$printed" '"state":"committed"' '"bytes_out":3893' '"status":"nearly"'
	[[ ! -e .out.mr-stage ]]
}

@test "an attempt's CPU time and peak memory include its command's" {
	keep 1 --attempts 1 --task-cpu 1 -m "awk 'BEGIN { for (s = \"x\"; length(s) < 5e7;) s = s s; for (;;); }'" <<<a
	contains "$stderr" SIGXCPU
	mr-job status "$kept" | awk 'NR == 3 { print ($4 > 0.2), ($5 > 60) }' | gives '1 1'
}

@test "--task-memory limits a command" {
	local greedy="awk '{ for (s = \"x\"; length(s) < 5e7;) s = s s; print }'"
	fails 1 mr-master --attempts 1 --task-memory 20M -m "$greedy" <<<a
	contains "$stderr" 'map-00000 failed'
	mr-master --task-memory 1G -m "$greedy" <<<a | gives a
}

@test "counters and logs are there for the job, a task and an attempt" {
	seq 4 >in
	keep 0 --split-records 2 -m 'cat; echo "I am $MR_TASK.$MR_ATTEMPT" >&2
		echo "reporter:counter:g,n,1$MR_ATTEMPT" >&2; ((MR_ATTEMPT > 0))' in
	counter 'g: n' <(mr-job counters "$kept") | gives 22
	counter 'g: n' <(mr-job counters "$kept" map-00001.0) | gives 10
	printed=$(mr-job counters --json "$kept")
	contains "$printed" '"g":{"n":22}' '"map input records":4'
	mr-job logs "$kept" map-00001.0 | gives 'I am map-00001.0'
	equal "$(mr-job logs "$kept" map-00001 | grep -c 'I am') $(mr-job logs "$kept" | grep -c 'I am')" '2 4'
}

@test "a log is bounded, and keeps its start and its end" {
	keep 0 -q -m 'seq 1000000 >&2' <<<a
	mr-job logs "$kept" map-00000.0 >log
	(($(wc -c <log) < 1200000))
	equal "$(head -1 log) $(tail -1 log) $(grep -c 'left out' log)" '1 1000000 1'
}

@test "mr-job says what is wrong with a request" {
	keep 0 <<<a
	fails 1 mr-job status .
	contains "$stderr" "not a job's directory"
	fails 1 mr-job logs "$kept" map-00007
	contains "$stderr" 'no task or attempt map-00007'
	fails 2 mr-job rerun "$kept"
	fails 2 mr-job frobnicate "$kept"
}

@test "rerun repeats an attempt with its input, directory and environment" {
	echo table >table
	WORD=old keep 0 --split-records 2 --env MORE=more -m 'sed "s/$/ $WORD $MORE $MR_TASK $(cat table)/"' \
		-r 'wc -l' < <(seq 4)
	cd /
	WORD=new mr-job rerun "$kept" map-00001.0 | gives "$(seq -f '%g old more map-00001 table' 3 4)"
	mr-job rerun "$kept" reduce-00000 | gives 4
}

@test "rerun shows a failure in the foreground, and then the fix" {
	seq 2 >in
	echo 'echo oops >&2; exit 3' >mapper
	keep 1 -R 0 -o out -m 'sh mapper' in
	printed=$(mr-job status "$kept")
	contains "$printed" 'failed: map-00000 failed'
	fails 1 mr-job rerun "$kept" map-00000.1
	contains "$stderr" oops 'status 3'
	echo tac >mapper
	mr-job rerun "$kept" map-00000.1 | gives $'2\n1'
}

@test "a rerun that is killed leaves no process" {
	touch go
	keep 0 -m "setsid -f sleep 600 >/dev/null; $NOTE; $WAIT" <<<a
	rm go starts
	mr-job rerun "$kept" map-00000 3>&- &
	await has_started map-00000.0
	master=$!
	kill -KILL "$master"
	ends_with 137
	await no_job_processes
}

@test "rerun prints a pipeline that runs, or saves what the command was fed" {
	seq 4 >in
	keep 0 --split-records 2 -m 'sed "s/^/$MR_PARTITION:/"' -r tac in
	mr-job rerun --print "$kept" reduce-00000.0 >script
	equal "$(bash script | xargs)" '1:4 1:3 0:2 0:1'
	mr-job rerun --print "$kept" map-00001.0 >script
	bash script
	mr-cat "$kept/rerun/map-00001.0.output" | xargs | gives '1:3 1:4'
	mr-job rerun --save-input fed "$kept" map-00001.0
	equal "$(xargs <fed)" '3 4'
	mr-job rerun --save-input fed "$kept" reduce-00000.0
	equal "$(xargs <fed)" '0:1 0:2 1:3 1:4'
}

@test "what is kept outlasts other runs, until a week has passed or its output is made again" {
	keep 0 -o out <<<a
	mr-master -o other <<<a
	[[ -d $kept ]]
	mr-master --overwrite -o out <<<a
	nothing_left
	keep 0 <<<a
	touch -d '8 days ago' "$kept"/*
	mr-master <<<a
	nothing_left
}

@test "the debug script runs where the attempt did, is told of it, and joins the report" {
	seq 2 >in
	fails 1 mr-master --attempts 1 -m 'echo clue >"$TMPDIR/note"; echo oops >&2; exit 3' --debug-script '
		echo "$MR_TASK in $PWD: $(cat "$TMPDIR/note" "$MR_LOG" | xargs), fed $(eval "$MR_FEED" | xargs)"
		echo "error=${MR_ERROR##* } stages=$(grep -o "mr-[ms][ap][a-z]* " <<<"$MR_PIPELINE" | xargs)"' in
	contains "$stderr" 'the debug script says:' "map-00000 in $PWD: clue oops, fed 1 2" 'error=3 stages=mr-map mr-spill'
	nothing_left
}

@test "a debug script that hangs is ended" {
	fails 1 mr-master --attempts 1 --timeout 0.5 -m 'exit 3' --debug-script 'echo so far; sleep 600' <<<a
	contains "$stderr" 'status 3' 'so far' 'no progress'
	nothing_left
}

@test "the backtrace example names the line that crashed, with core files or without" {
	run -0 "$ROOT/examples/backtrace/run"
	contains "$output" SIGSEGV 'in second_field' 'in main' 'mapper.c:'
	run -0 bash -c 'ulimit -c 0; "$0"' "$ROOT/examples/backtrace/run"
	contains "$output" 'No core file' 'in second_field' 'mapper.c:'
	nothing_left
}

@test "--wrap runs the chosen attempts under a command" {
	seq 4 >in
	printf '#!/bin/bash\n%s\nexec "$@"\n' "$NOTE" >wrapper
	chmod +x wrapper
	mr-master --split-records 2 -m cat --wrap ./wrapper in | cmp - in
	equal "$(starts)" 'map-00000.0 map-00001.0 reduce-00000.0'
	keep 0 --split-records 2 --wrap ./wrapper --wrap-only map-00001 --wrap-only 'reduce-*.0' in
	equal "$(starts)" 'map-00001.0 reduce-00000.0'
	equal "$(mr-job rerun --wrap ./wrapper "$kept" map-00000.0) $(starts)" $'1\n2 map-00000.0'
}

@test "a wrapper cannot hide a failure, or pass for the attempt" {
	fails 1 mr-master -m 'cat; exit 3' --wrap 'sh -c "\"\$@\"; true" sh' <<<a
	contains "$stderr" 'status 3'
	fails 1 mr-master --wrap true <<<a
	contains "$stderr" --wrap
}

@test "--dry-run runs nothing, and its script gives the job's bytes" {
	seq 3000 | awk '{ print $1 % 17 "\t" $1 }' >"it's \$in"
	same() {
		mr-master --dry-run "$@" "it's \$in" >script
		bash script | cmp - <(mr-master "$@" "it's \$in")
		mr-master --dry-run -o "by 'script" "$@" "it's \$in" >script
		[[ ! -e "by 'script" ]]
		bash script
		mr-master -o by-job "$@" "it's \$in"
		diff -r "by 'script" by-job
		rm -r "by 'script" by-job
	}
	same -t $'\1'
	same -s 2K -R 11 -m 'sed "s/$/ $MR_TASK/"' -r "awk '{ print \$0, \"'\$MR_PARTITION'\" }'"
	same -s 5K -R 0 -m tac --compress gzip
	same -R 2 -a count,sum:2
	same -m "awk '\$2 == 77 { exit 1 } 1'" --skip-bad 1
	nothing_left
}

@test "a terminal shows a progress bar with the command's status, which is erased at the end" {
	seq 4 >in
	export MAPPER="cat; [ \$MR_TASK = map-00000 ] || { echo reporter:status:thinking >&2; $WAIT; }"
	SHELL=/bin/bash script -qefc 'mr-master --split-records 2 -o out -m "$MAPPER" in' /dev/null >screen 3>&- &
	await grep -qE 'map +\[#+\.*\] +[0-9]+% +1/2.*thinking' screen
	touch go
	wait $!
	equal "$(tail -c 4 screen)" $'\r\e[K'
	cmp out/part-00000 in
	SHELL=/bin/bash script -qec 'mr-master -q -o quiet -m "sleep 0.5" in' /dev/null | gives ''
}
