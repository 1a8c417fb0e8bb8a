#!/usr/bin/env bats
# A failing disk or a crash at any step gives the right output, or the old one.

load common
load faults

setup_file() {
	cc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/fail-call.so" "$ROOT/tests/shims/fail-call.c"
}

JOB=(mr-master -j 1 --split-records 3 -R 2 -m 'cat; echo side >"$MR_OUTPUT_DIR/side-$MR_TASK"' --overwrite -o out)
# Sanitized programs start slowly, so they get a sample of the cases.
STRIDE=$((${SANITIZED:-0} ? 7 : 1))

prepare() {
	seq 6 >in
	"${JOB[@]}" in
	mv out new
	mr-master -o old <<<old
}

# each_call CALL HOW CHECK ARGUMENT...: run the job over the old output, harming its Nth call.
each_call() {
	local n status
	for ((n = 1; ; n += STRIDE)); do
		rm -rf out calls cache
		cp -r old out
		status=0
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=$BATS_FILE_TMPDIR/fail-call.so \
			FAIL_CALL="$1 $2 $n $PWD/calls" "${JOB[@]}" "${@:4}" <in 2>&1 | cat >message || status=$?
		(($(stat -c %s calls) >= n)) || break
		echo "$1 $n: status $status: $(<message)"
		"$3" "$status" "${@:4}"
	done
	((n > 2))
	diff -r new out
}

right_or_clear_error() {
	if (($1 == 0)); then
		diff -r new out
	else
		equal "$1" 1
		grep -qE '^mr-master: .*(/|out).*: (No space left on device|Input/output error)' message
		diff -r old out
	fi
	equal "$(find "$TMPDIR" .out.mr-stage -mindepth 1 2>/dev/null)" ''
}

whole_and_resumable() {
	diff -r new out >/dev/null || diff -r old out
	await no_job_processes
	"${JOB[@]}" "${@:2}" <in
	diff -r new out
	nothing_left
}

@test "any one write may fail" {
	prepare
	each_call write once right_or_clear_error
}

@test "the disk may fill at any write" {
	prepare
	each_call write onward right_or_clear_error --attempts 2 --reuse cache in
}

@test "any sync may fail" {
	prepare
	each_call sync once right_or_clear_error in
	each_call sync onward right_or_clear_error in
}

@test "any rename may fail" {
	prepare
	each_call rename once right_or_clear_error --reuse cache in
	each_call rename once right_or_clear_error in
}

@test "a process may die at any write, sync or rename" {
	prepare
	for call in write sync rename; do
		each_call "$call" kill whole_and_resumable --resume in
	done
}

@test "the journal may be cut anywhere" {
	# Short names make a short journal. Hard links put back the very files that it speaks of.
	local job=(mr-master -q -j 1 --attempts 1 -R 0 --split-records 1 --resume -o o -m 'sh m' i) size scratch committed
	seq 2 >i
	echo 'echo >>starts; cat; [ $MR_TASK = map-00000 ] || [ -e go ]' >m
	fails 1 "${job[@]}"
	mkdir saved
	mv .o.mr-stage/journal journal
	mv .o.mr-stage saved/
	mv "$(job_directory)" saved/scratch
	scratch=$TMPDIR/mr-job-$(head -1 journal | cut -f4)
	committed=$(sed '/\tcommit\t/q' journal | wc -c)
	size=$(wc -c <journal)
	touch go
	export job_words="${job[*]@Q}" scratch committed size step=$((3 * STRIDE * STRIDE))
	bash -ec 'export -n job_words scratch committed size step
	for ((cut = 0; cut <= size; cut += step)); do
		trap "echo cut at \$cut" ERR
		cp -al saved/.o.mr-stage . && cp -al saved/scratch "$scratch"
		head -c "$cut" journal >.o.mr-stage/journal
		: >starts
		eval "$job_words"
		read -r first <o/part-00000 && read -r second <o/part-00001 && mapfile runs <starts
		[[ $first$second == 12 && ${#runs[@]} == $((cut < committed ? 2 : 1)) && ! -e $scratch ]] || false
		rm -r o
	done'
	rm -r saved
	nothing_left
}

@test "every file is synced before the rename that publishes it, and the directory after" {
	skip_if_sanitized
	prepare
	for options in '' '-R 0' '-R 0 --reuse cache' --output-by-key; do
		# shellcheck disable=SC2086
		strace -f -y -o trace -e trace=fsync,fdatasync,rename,renameat,renameat2,write \
			"${JOB[@]}" $options in
		# Follow each path's state through the renames, and print it when the output appears.
		awk -F'[<>"]' -v out="$(pwd -P)/out" '
			function move(from, to,    path) {
				for (path in state)
					if (index(path "/", from "/") == 1)
						moved[to substr(path, length(from) + 1)] = state[path]
				for (path in moved)
					state[path] = moved[path]
				delete moved
				sub("/[^/]*$", "", to)
				state[to] = "dirty"
			}
			/ write\(/ { state[$2] = "dirty" }
			/ f(data)?sync\(/ { state[$2] = "synced" }
			/ rename/ && !/= -1/ {
				split($0, word, "\"")
				move(word[2], word[4])
				for (path in state)
					if (word[4] == out && index(path "/", out "/") == 1)
						print "out" substr(path, length(out) + 1), state[path]
			}
			END { sub("/out$", "", out); print ".", state[out] }' trace | sort >states
		equal "$(cat states)" "$({ echo . && find out; } | sed 's/$/ synced/' | sort)"
	done
}

@test "a sync that fails while a part is still being written fails its attempt" {
	seq 900000 >in
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=$BATS_FILE_TMPDIR/fail-call.so \
		FAIL_CALL="sync once 1 $PWD/calls" fails 1 mr-master in -r 'cat; until [ -s calls ]; do sleep 0.01; done' --attempts 1 -o out
	contains "$stderr" 'cannot sync'
	[[ ! -e out ]]
}

@test "every part of a shared task is synced, and one that cannot be fails the job" {
	seq 2000 >in
	harmed() {
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=$BATS_FILE_TMPDIR/fail-call.so \
			FAIL_CALL="sync once $1 $PWD/calls" mr-master in -s 1M -j 1 -R 200 --attempts 1 -o out
	}
	fails 1 harmed 100
	contains "$stderr" part-000 'cannot sync'
	[[ ! -e out ]]
	rm calls
	harmed 1000
	(($(stat -c %s calls) > 200))
}

@test "commit, recovery and publishing hold through a crash at each step" {
	"$BUILD/tests/unit/commit"
}

@test "advice on a full disk follows the cause, and not words in a message" {
	seq 3 >in
	fails 1 mr-master in --attempts 1 -m 'exit 3 # No space left on device'
	[[ $stderr != *'make room'* ]]
}

@test "a map's side files that are removed while the job runs are an error" {
	seq 3 >in
	fails 1 mr-master in -o out -m 'cat; echo side >"$MR_OUTPUT_DIR/side"' -r 'cat; rm -r .out.mr-stage/map-00000.0*/files'
	contains "$stderr" map-00000.0 'changed or removed'
	[[ ! -e out ]]
}

@test "watching a job does not change its tasks" {
	seq 5000 >in
	reducers() {
		mr-master in -R 500 -T . --keep "$@" >/dev/null 2>&1
		grep -c "${TAB}commit${TAB}reduce" mr-job-*/journal
		rm -r mr-job-*
	}
	reducers | gives 9
	reducers -v --report report.html | gives 9
}
