#!/usr/bin/env bats
# A reducer with no command writes straight to standard output, and faults do not show there.

load common

# Several tasks, and far more output than pipes hold.
JOB=(mr-master -j 2 -s 1M in)

prepare() {
	seq 500000 >in
	LC_ALL=C sort in >expected
	mkfifo pipe
}

# start OPTION...: run the job into descriptor 5, and take its first line.
start() {
	"${JOB[@]}" "$@" >pipe 2>message &
	master=$!
	exec 5<pipe
	read -r first <&5
}

rest_is_right() {
	{ echo "$first" && cat <&5; } | cmp - expected
	wait "$master"
}

# The worker's children end with it.
kill_worker() {
	kill -KILL "$(pgrep -P "$master" -x mr-worker)"
}

@test "the first line is out before the reducer ends, and no scratch file holds the part" {
	prepare
	start
	run ! grep -q 'ended.reduce' "$TMPDIR"/mr-job-*/journal
	[[ -p $(echo "$TMPDIR"/mr-job-*/reduce-00000.0.part) ]]
	rest_is_right
}

@test "a reducer that is killed half way is run again, and no line comes twice" {
	prepare
	start
	kill_worker
	await grep -q 'commit.reduce-00000.1' "$TMPDIR"/mr-job-*/journal
	rest_is_right
}

@test "a reader may pause for longer than --timeout" {
	prepare
	start --timeout 0.5 --attempts 1
	await grep -q 'commit.reduce-00000.1' "$TMPDIR"/mr-job-*/journal
	rest_is_right
}

@test "a lost map is made again, unless it then differs from what is out" {
	prepare
	start -m cat
	rm "$TMPDIR"/mr-job-*/map-00001.0.segment
	kill_worker
	await grep -q 'commit.map-00001.1' "$TMPDIR"/mr-job-*/journal
	rest_is_right

	start -m 'cat; echo "0$MR_ATTEMPT"'
	rm "$TMPDIR"/mr-job-*/map-00001.0.segment
	kill_worker
	await grep -q 'commit.map-00001.1' "$TMPDIR"/mr-job-*/journal
	cat <&5 >rest
	run ! grep -qx 01 rest
	status=0
	wait "$master" || status=$?
	equal "$status" 1
	contains "$(<message)" 'came out otherwise'
}

@test "parts come in order, into a file that is appended to" {
	prepare
	echo before >all
	"${JOB[@]}" -R 3 --partitioner range >>all
	cat - expected <<<before | cmp - all
}

@test "a signal ends a job whose reader, on a socket, has stopped" {
	prepare
	python3 - "${JOB[@]}" <<-'END'
		import socket, subprocess, sys
		ours, its = socket.socketpair()
		job = subprocess.Popen(sys.argv[1:], stdout=its)
		ours.recv(1)
		job.terminate()
		assert job.wait(60) == -15
	END
}
