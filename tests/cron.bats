#!/usr/bin/env bats
# Jobs that nobody watches.

load common
load faults

@test "a job is silent with an empty environment, no terminal and a closed standard input" {
	seq 3 >in
	run -0 setsid -w bash -c 'exec env -i "$@" <&-' - "$BUILD/bin/mr-master" -T "$TMPDIR" -o out -m 'cat | tac' -r tac in
	equal "$output" ''
	equal "$(xargs <out/part-00000)" '3 2 1'
	nothing_left
}

@test "closed outputs and ignored signals do a job no harm" {
	seq 3 >in
	bash -c 'exec env --ignore-signal "$@" <&- >&- 2>&-' - mr-master -o out -m 'echo noise >&2; cat' in
	cmp out/part-00000 in
}

@test "a hang-up does not end a job that ignores it" {
	seq 3 >in
	setsid nohup mr-master --attempts 1 -o out -m "$NOTE; $WAIT; cat" in 3>&- &
	await has_started map-00000.0
	kill -HUP -- "-$!"
	touch go
	wait $!
	cmp out/part-00000 in
}

@test "the status is 1 for a failure and 2 for wrong usage" {
	fails 1 mr-master -o out missing
	contains "$stderr" missing
	fails 2 mr-master --resume missing
	fails 2 bash -c 'exec mr-master -o out <&-'
	nothing_left
}

@test "a second run for the same output exits 75 at once, and disturbs nothing" {
	seq 3 >in
	ln -s . here
	launch -o out -m "$NOTE; $WAIT; cat" in
	await has_started map-00000.0
	for name in out out/ "$PWD/here/out"; do
		fails 75 mr-master --resume --overwrite --notify 'touch notified' -o "$name" in
		contains "$stderr" 'another run is making this output'
	done
	mr-master -o other in
	[[ ! -e out && ! -e notified ]]
	touch go
	ends_with 0
	cmp out/part-00000 in
	equal "$(starts)" map-00000.0
	nothing_left
}

@test "scratch and staging directories are private, and the output is not" {
	umask 022
	launch -o out -m "$NOTE; $WAIT" /dev/null
	await has_started map-00000.0
	equal "$(stat -c %a "$(job_directory)" .out.mr-stage | xargs)" '700 700'
	touch go
	ends_with 0
	equal "$(stat -c %a out out/* | xargs)" '755 644 644'
}

@test "an output is replaced only with --overwrite, and only if it is a job's and holds no input" {
	mr-master -o out <<<old
	fails 1 mr-master -o out <<<new
	contains "$stderr" 'the output exists' --overwrite
	fails 1 mr-master --overwrite -o out out
	mkdir precious
	fails 1 mr-master --overwrite -o precious <<<new
	contains "$stderr" 'no _SUCCESS'
	equal "$(cat out/* && ls precious)" old
	nothing_left
}

@test "a rerun with fewer parts leaves only its own" {
	seq 9 >in
	mr-master -R 4 -o d in
	mr-master -R 1 --overwrite -o d in
	equal "$(find d -mindepth 1 | sort | xargs)" 'd/_SUCCESS d/part-00000'
	cmp d/part-00000 in
	nothing_left
}

@test "a failed run, or a pattern that matches nothing, leaves the old output" {
	mr-master -o out <<<old
	fails 1 mr-master --overwrite -o out -r 'cat; false' <<<new
	fails 1 mr-master --overwrite -o out 'logs/*.gz'
	contains "$stderr" 'logs/*.gz'
	equal "$(echo out/* && cat out/*)" $'out/_SUCCESS out/part-00000\nold'
	nothing_left
}

@test "while outputs are swapped, a reader always finds one" {
	mr-master -o out <<<0
	(
		trap 'touch finished' EXIT
		for i in {1..15}; do mr-master --overwrite -o out <<<"$i"; done
	) 3>&- &
	bash -c 'until [ -e finished ]; do [ -d out ] || exit; done'
	wait $!
	equal "$(cat out/*)" 15
}

@test "--notify is told the job's id, state and output, once the output is there" {
	local notify='echo "$MR_JOB $MR_STATE $MR_OUTPUT $(cat "$MR_OUTPUT"/part-* 2>/dev/null)|$MR_ERROR" >told'
	mr-master -o out -m 'echo "$MR_JOB"' --notify "$notify" <<<a
	equal "$(cat told)" "$(cat out/*) succeeded out $(cat out/*)|"
	fails 1 mr-master -o bad -m 'exit 3' --notify "$notify" <<<a
	contains "$(cat told)" ' failed bad |map-00000 failed' 'status 3'
	launch -o stopped -m "$NOTE; $WAIT" --notify "$notify" out
	await has_started map-00000.0
	kill "$master"
	ends_with 143
	contains "$(cat told)" ' interrupted stopped '
}

@test "a --notify that fails is a warning, and what it prints is not output" {
	run -0 --separate-stderr mr-master --notify 'echo hello; exit 7' <<<a
	equal "$output" a
	contains "$stderr" hello 'warning: the --notify command exited with status 7'
}
