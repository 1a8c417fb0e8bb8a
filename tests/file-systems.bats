#!/usr/bin/env bats
# File systems that lack a call, as a preloaded library makes them. mounts.bats has real ones.

load common
load faults
load pool

EPERM=1 EINVAL=22 ENOLCK=37 ENOSYS=38 EOPNOTSUPP=95

setup_file() {
	for shim in fail-call file-system; do
		cc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/$shim.so" "$ROOT/tests/shims/$shim.c"
	done
}

# lack WHAT [ERRNO]: from here on.
lack() {
	export LACKS=$1 LACKS_ERRNO=${2:-$EOPNOTSUPP} ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		LD_PRELOAD="$BATS_FILE_TMPDIR/fail-call.so $BATS_FILE_TMPDIR/file-system.so"
}

# Replace an output that holds "old" by one that holds "new", and die between the two renames.
die_while_replacing() {
	local n
	lack flags
	echo new >in
	for ((n = 1; n < 20; n++)); do
		rm -f calls
		mr-master -o out --overwrite <<<old
		FAIL_CALL="rename kill $n $PWD/calls" run -137 mr-master in -o "${1:-out}" --overwrite "${@:2}"
		await no_job_processes
		[[ -e out ]] || return 0
	done
	false
}

@test "an output is made and replaced, however a file system says that it lacks a call" {
	for errno in $EINVAL $EOPNOTSUPP $EPERM $ENOSYS; do
		lack 'flags sync links' "$errno"
		mr-master -o new/out <<<"first $errno"
		gives "first $errno" <new/out/part-00000
		mr-master -o new/out --overwrite -m 'cat; echo side >$MR_OUTPUT_DIR/side' <<<"second $errno"
		cat new/out/{part-00000,side,_SUCCESS} | gives "second $errno"$'\nside'
		rm -r new/out
		nothing_left
	done
}

@test "with no exchange, any rename or sync may fail, and the old output stays" {
	local n call
	lack flags
	echo new >in
	for call in rename sync; do
		for ((n = 1; ; n++)); do
			rm -f calls
			mr-master -o out --overwrite <<<old
			FAIL_CALL="$call once $n $PWD/calls" run mr-master in -o out --overwrite --attempts 1
			cat out/{part-00000,_SUCCESS} | gives "$( ((status == 0)) && echo new || echo old)"
			nothing_left
			(($(stat -c %s calls) >= n)) || break
		done
		((n > 3))
	done
}

@test "after a crash between the two renames, the next run for that output puts it in place" {
	die_while_replacing
	mkdir other
	fails 1 mr-master in -o out -T other
	contains "$stderr" 'the output exists'
	cat out/{part-00000,_SUCCESS} | gives new
	mr-master in | gives new
	nothing_left
}

@test "so does a sweep, even if an empty directory has taken the name" {
	die_while_replacing
	mkdir out
	mr-master in | gives new
	cat out/{part-00000,_SUCCESS} | gives new
	nothing_left
}

@test "so does a resumed run that names the output by a link, and fails" {
	ln -s out latest
	die_while_replacing latest --resume
	fails 1 mr-master in -o latest --overwrite --resume -m false --attempts 1
	cat latest/{part-00000,_SUCCESS} | gives new
}

@test "if something else has taken the name, both outputs are kept, and named" {
	die_while_replacing
	mkdir out
	echo mine >out/notes
	mr-master in | gives new
	fails 1 mr-master in -o out --overwrite
	contains "$stderr" "The old output is in $PWD/.out.mr-stage/old" "$PWD/.out.mr-stage/output"
	cat out/notes .out.mr-stage/{old/out,output}/part-00000 | gives $'mine\nold\nnew'
	rm -r out
	mr-master -o out --overwrite <<<newer
	gives newer <out/part-00000
	nothing_left
}

@test "whichever locks there are, a live run is respected and a dead one cleared away" {
	seq 3 >in
	for locks in "flock $ENOSYS" "range $EINVAL" "two-locks 0" "flock,range $ENOLCK" "flock,range $ENOSYS"; do
		# shellcheck disable=SC2086
		lack $locks
		launch in -o out --reuse cache -m "$NOTE; $WAIT"
		await has_started map-00000.0
		fails 75 mr-master in -o out
		fails 75 mr-master in --reuse cache
		mr-master in | gives "$(<in)"
		[[ -d $(job_directory) ]]
		kill -KILL "$master"
		ends_with 137
		await no_job_processes
		mr-master in -o out --reuse cache
		cmp in out/part-00000
		nothing_left
		rm -r out starts
	done
}

@test "a run holds both kinds of lock, and gives way to either" {
	local range='import fcntl, os, sys; f = open(sys.argv[1], "a"); fcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB)
sys.exit(os.spawnvp(os.P_WAIT, sys.argv[2], sys.argv[2:]))'
	seq 3 >in
	launch in -o out -m "$NOTE; $WAIT"
	await has_started map-00000.0
	run -1 flock -n .out.mr-stage/lock true
	run -1 python3 -c "$range" .out.mr-stage/lock true
	contains "$output" BlockingIOError
	touch go
	ends_with 0

	mkdir -m 700 .new.mr-stage
	fails 75 flock .new.mr-stage/lock mr-master in -o new
	fails 75 python3 -c "$range" .new.mr-stage/lock mr-master in -o new
}

@test "a job of release 0.3.0 is swept away only once it has died" {
	local old=$TMPDIR/mr-job-0123456789abcdef
	mkdir -m 700 "$old"
	touch "$old"/{journal,map-00000.pieces,map-00000.0.segment,segments.0}
	flock "$old/lock" mr-master <<<a | gives a
	[[ -e $old/map-00000.0.segment ]]
	mr-master <<<a | gives a
	nothing_left
}

@test "another machine's claim is taken over only where the mount says that locks are shared" {
	lack nothing
	export MOUNTS=$PWD/mounts
	claim_from() {
		printf '%s\n' '/dev/a / ext4 rw 0 0' "server:/a $(pwd -P) $1 0 0" "/dev/b $(pwd -P)/.o ext4 rw 0 0" >mounts
		mkdir -p .out.mr-stage
		touch .out.mr-stage/{lock,.mr-claim.1.far}
	}
	for mount in 'lustre rw,localflock' 'nfs rw,nolock,local_lock=all' 'cifs rw,nobrl' 'fuse.sshfs rw'; do
		claim_from "$mount"
		fails 75 mr-master -o out <<<a
		contains "$stderr" 'process 1 on far' "remove $(pwd -P)/.out.mr-stage/.mr-claim.1.far"
	done
	for mount in 'lustre rw,flock' 'nfs4 rw,local_lock=none' 'gpfs rw' 'fuse.glusterfs rw'; do
		claim_from "$mount"
		mr-master -o out --overwrite <<<"$mount"
		gives "$mount" <out/part-00000
		nothing_left
	done
}

@test "with no links, files are shipped and a running job can be watched" {
	lack links $EPERM
	mkdir tables
	echo row >tables/t
	printf '#!/bin/sh\ncat tables/t\n' >m
	chmod +x m
	mr-master --file m --file tables -m ./m <<<a | gives row

	launch -o out --keep -m "$NOTE; $WAIT; cat" tables/t
	await has_started map-00000.0
	mr-job status "$(job_directory)" >shown
	contains "$(<shown)" map-00000.0
	touch go
	ends_with 0
	mr-job status "$(job_directory)" >shown
	contains "$(<shown)" succeeded
}

@test "with no links, a job that needs one is refused before any work" {
	lack links $EPERM
	touch shipped named
	fails 1 mr-master --file shipped -m "cd $PWD; $NOTE" -r 'cat named' -o out <<<a
	contains "$stderr" "$PWD/named" 'cannot hold a symbolic link'
	[[ ! -e starts ]]
	nothing_left
}

@test "inode numbers may change, and a file that is replaced is still noticed" {
	lack inodes
	seq 3000 >in
	mr-master in -k1,1n -s 4K -o out
	cmp in out/part-00000
	fails 1 mr-master in -j 1 -s 4K -m 'cat; sed s/1500/XXXX/ in >new; touch -r in new; mv new in'
	contains "$stderr" 'replaced after the job began'
}

@test "a standing master needs no locks, links or flags for rename" {
	lack 'flock range links flags sync' $ENOSYS
	serve -j 2
	local first=$master
	start_master second -j 2
	await grep -qs 'standing by' second.err
	mr-master in -k1,1n -o out
	kill -KILL "$first"
	await grep -qs 'listening on socket' second.err
	mr-master in -k1,1nr -o out --overwrite
	tac in | cmp - out/part-00000
}

@test "a directory of the user's that is named as a job's is never swept" {
	mkdir -m 700 "$TMPDIR"/mr-job-0123456789abcde{0,1,2,2-7}
	mkdir "$TMPDIR"/mr-job-0123456789abcde{3,4}
	touch "$TMPDIR"/mr-job-0123456789abcde{0/thesis,1/thesis,1/lock,2-7/journal,4/lock}
	echo mine >"$TMPDIR"/mr-job-0123456789abcde2/lock
	find "$TMPDIR" -mindepth 1 | sort >before
	mr-master <<<a | gives a
	find "$TMPDIR" -mindepth 1 | sort | diff before -
}

@test "one that is named as a staging directory is left as it is, and the job refused" {
	for name in thesis lock journal output; do
		mkdir -m 700 .out.mr-stage
		echo mine >".out.mr-stage/$name"
		fails 1 mr-master -o out <<<a
		contains "$stderr" '.out.mr-stage: it is in the way'
		grep -r '' .out.mr-stage | gives ".out.mr-stage/$name:mine"
		rm ".out.mr-stage/$name"
		rmdir .out.mr-stage
		nothing_left
	done
}

@test "a standing master removes none of the user's files from its state" {
	for name in journal jobs/0123456789abcdef/thesis; do
		mkdir -p "$(dirname "state/$name")"
		echo mine >"state/$name"
		fails 1 timeout 20 mr-master --serve --state state --listen socket
		contains "$stderr" "not a standing master's"
		grep -r '' state | gives "state/$name:mine"
		rm -r state
	done
	serve
	kill "$master"
	wait "$master" || :
	mkdir state/jobs/{0123456789abcdef,0123456789abcdef.tmp,0123456789abcdef.saved}
	touch state/jobs/notes
	rm master.err
	serve
	mr-job list >/dev/null
	equal "$(echo state/jobs/*)" 'state/jobs/0123456789abcdef.saved state/jobs/notes'
}
