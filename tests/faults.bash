# shellcheck shell=bash
# For tests that interfere with running jobs.

# A test that fails half way must not leave its job running.
end_job_processes() {
	local pid
	for pid in $(job_processes); do kill -KILL "$pid" 2>/dev/null || :; done
}

teardown() {
	end_job_processes
}

# Pieces of users' commands: note a start in the file "starts", and wait for the file "go".
export NOTE='echo "$MR_TASK.$MR_ATTEMPT" >>starts' WAIT='until [ -e go ]; do sleep 0.02; done'

# launch ARGUMENT...: start a job in a process group of its own, whose id is left in $master.
launch() {
	env --default-signal=INT setsid mr-master "$@" >stdout 2>stderr 3>&- &
	master=$!
}

# ends_with STATUS: wait for the job that was launched.
ends_with() {
	local status=0
	wait "$master" 2>/dev/null || status=$?
	equal "$status" "$1" || {
		cat stderr
		return 1
	}
}

# The attempts that have noted their start, in order of name. They are then forgotten.
starts() {
	if [[ -e starts ]]; then sort starts | xargs && rm starts; fi
}

has_started() {
	grep -qsxF "$1" starts
}

is_gone() {
	[[ $(ps -o stat= -p "$1") != [!Z]* ]]
}

the_worker() {
	pgrep -P "$master" -x mr-worker
}

# process_named NAME: the id of one process of this test's job. A guard is its worker's child.
process_named() {
	case $1 in
	mr-worker) the_worker ;;
	mr-guard) pgrep -o -P "$(the_worker)" ;;
	*) pgrep -o -s "$master" -x "$1" ;;
	esac
}

# The directory of the one job in TMPDIR.
job_directory() {
	echo "$TMPDIR"/mr-job-*
}

# flip FILE: change the byte in the middle, and leave the file's size and times as they were.
flip() {
	local middle=$(($(stat -c %s "$1") / 2))
	touch -r "$1" "$BATS_TEST_TMPDIR/times"
	dd if="$1" bs=1 skip="$middle" count=1 status=none | tr '\0-\377' '\1-\377\0' >"$BATS_TEST_TMPDIR/byte"
	dd if="$BATS_TEST_TMPDIR/byte" of="$1" bs=1 seek="$middle" conv=notrunc status=none
	touch -r "$BATS_TEST_TMPDIR/times" "$1"
}
