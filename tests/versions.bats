#!/usr/bin/env bats
# Programs that speak different versions of the protocol refuse each other, and name both versions.
# shellcheck disable=SC2016,SC2034,SC2154 # helpers set variables

load common
load faults
load pool

OLD='version 1 of the protocol was sent, and version 2 is needed'

# call WORDS: send a line to the standing master, with tabs for spaces, and print the answer.
call() {
	tr ' ' '\t' <<<"$1" | socat -t 60 - UNIX-CONNECT:socket
}

# answer_once WORDS: play a standing master that reads a version and a request.
answer_once() {
	tr ' ' '\t' <<<"$1" >answer
	socat -T 20 UNIX-LISTEN:socket SYSTEM:'read -r _; read -r _; cat answer' 3>&- &
	await test -S socket
}

@test "a job's master refuses a worker of another version, and goes on" {
	echo a >in
	(umask 077 && echo 'a key whose identity has no NUL in it' >key)
	mr-master --listen 127.0.0.1:0 --key-file key -j 1 in -m "cd $PWD; $HELD; cat" >stdout 2>stderr 3>&- &
	await grep -qs 'listening on' stderr
	# The key and its identity are as in mr-protocol(5).
	psk=$(openssl sha256 -r key | cut -c-64)
	identity=$(openssl sha256 -binary key | openssl sha256 -binary | head -c 16)
	tr ' ' '\t' <<<'hello 1 2 67108864 old host 0 0' |
		openssl s_client -quiet -connect "$(sed -n 's/.*listening on //p' stderr)" -psk "$psk" \
			-psk_identity "$identity" >answer || :
	contains "$(head -1 answer)" "error${TAB}data$TAB$OLD"
	touch go
	wait $!
	contains "$(<stderr)" "a worker is refused: $OLD"
	equal "$(<stdout)" a
}

@test "a standing master refuses workers and clients of other versions, and serves on" {
	serve -j 1
	call 'hello 1 2 67108864 old host 0 0' >answer
	contains "$(<answer)" "error${TAB}data$TAB$OLD"
	contains "$(<master.err)" "a worker of $(id -un) is refused: $OLD"
	call overview >answer
	contains "$(<answer)" "error${TAB}data$TAB$OLD"
	contains "$(<master.err)" "a client of $(id -un) is refused: $OLD"
	call $'version 3\noverview' >answer
	contains "$(<answer)" "version${TAB}2" 'version 3 of the protocol was sent, and version 2 is needed'
	mr-job workers --json | json 'len(d)' | gives 1
}

@test "a client refuses a standing master of another version" {
	answer_once 'error usage unknown'
	fails 1 mr-job list --master socket
	contains "$stderr" "$OLD"
	wait $!
	answer_once 'version 3'
	fails 1 mr-job list --master socket
	contains "$stderr" 'version 3 of the protocol was sent, and version 2 is needed'
}
