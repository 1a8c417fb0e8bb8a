#!/usr/bin/env bats
# A person can play the master to mr-worker, through socat.
# shellcheck disable=SC2016,SC2034,SC2154 # commands are expanded by the job; helpers set variables

load common
load faults

connect() {
	mkfifo orders
	socat UNIX-LISTEN:socket - <orders >news 3>&- &
	listener=$!
	exec 5>orders
	await test -S socket
	# The socket is there a moment before it takes calls.
	(until mr-worker -j 2 -S 64M socket 2>stderr; do grep -q refused stderr || exit 1; done) 3>&- 5>&- &
	master=$!
	hear 'hello 2 2 67108864$'
}

say() {
	local IFS=$TAB
	echo "$*" >&5
}

# hear PATTERN: wait for a line that starts so. Spaces stand for tabs too.
hear() {
	await grep -qE "^${1// /[ $TAB]}" news
}

# assign ATTEMPT INPUT OUTPUT
assign() {
	say run "$1" 30000000 1 1 0 0 0 "$PWD/$2" "$PWD/$3" "$TMPDIR/$1.results" "$TMPDIR/$1"
}

@test "a map and a reduce are run by hand" {
	printf 'b\na\nb\n' >in
	mr-split in >pieces
	connect
	say job 2 by-hand
	say option map 'cat; echo reporter:counter:g,n,7 >&2; echo "$MR_JOB" >&2'
	say option reduce 'uniq -c'
	assign map-00000.0 pieces segment
	hear 'ended map-00000.0 done .* counter g n 7'
	equal "$(cat "$TMPDIR/map-00000.0.log")" by-hand
	echo segment >segments
	assign reduce-00000.0 segments part
	hear 'ended reduce-00000.0 done'
	equal "$(xargs <part)" '1 a 2 b'
	hear alive
	exec 5>&-
	ends_with 0
}

@test "progress, a kill and a failure are reported, and hanging up ends the rest" {
	echo a >in
	mr-split in >pieces
	connect
	say job 2 by-hand
	say option map '((MR_ATTEMPT != 1)) || exit 3; cat; printf "reporter:status:a\\tb\\n" >&2; sleep 600'
	assign map-00000.0 pieces segment0
	hear 'progress map-00000.0 [0-9]+ [0-9]+ a\\tb$'
	say kill map-00009.0
	say kill map-00000.0
	hear 'ended map-00000.0 killed'
	assign map-00000.1 pieces segment1
	hear 'ended map-00000.1 failed command .*exited with status 3'
	assign map-00000.2 pieces segment2
	hear 'progress map-00000.2'
	exec 5>&-
	ends_with 0
	equal "$(job_processes)" ''
}

@test "a line that makes no sense ends the worker, which says why" {
	local case words
	for case in 'job 1 x:version 1 of the protocol was sent, and version 2' 'dance:"dance" is unknown' \
		'run map-0.0:"memory" is missing' 'bye 1 1:too many words' \
		'option colour red:unknown option --colour' 'kill everything:"kill" is malformed'; do
		connect
		read -ra words <<<"${case%:*}"
		[[ $case == job* ]] || say job 2 by-hand
		say "${words[@]}"
		ends_with 1
		contains "$(cat stderr)" "${case#*:}"
		exec 5>&-
		wait "$listener" || :
		rm -f orders news socket
	done
}

@test "a pool's greeting after a job's is out of turn, and not of another version" {
	connect
	say job 2 by-hand
	say pool 2 30
	ends_with 1
	contains "$(cat stderr)" '"pool" is malformed, unknown or out of turn'
}

@test "a worker without a master says so" {
	fails 1 mr-worker socket
	contains "$stderr" 'socket: cannot connect'
	fails 2 mr-worker
}
