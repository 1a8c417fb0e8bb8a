#!/usr/bin/env bats
# Jobs with little scratch, few descriptors or few processes, and recovery that reruns no more than it must.
# shellcheck disable=SC2016,SC2154 # commands are expanded by the job; helpers set variables

load common
load faults

# in_20_mb SCRIPT: run it with that much scratch, and 47 MB in the file "in".
in_20_mb() {
	unshare --mount true 2>/dev/null || skip 'needs the privilege to make namespaces'
	seq 6000000 >in
	unshare --mount bash -eo pipefail -c 'mount -t tmpfs -o size=20m tmpfs "$TMPDIR"; '"$1"
}

# A piece of a command: wait until maps have started, and no more do. A correct job passes however
# soon this ends; it is only to let a wrong one run ahead.
export STALL='until [ -s starts ] && cmp -s starts seen; do cp starts seen 2>/dev/null || :; sleep 0.5; done'

@test "-R 0 waits for a slow reader, from a file and from a pipe" {
	in_20_mb 'mr-master in -R 0 -s 1M -j 2 --attempts 1 -m "$NOTE; cat" | { eval "$STALL"; cmp - in; }'
	rm starts seen
	in_20_mb 'cat in | mr-master -R 0 -s 1M -j 2 --attempts 1 -m "$NOTE; cat" | { eval "$STALL"; cmp - in; }'
}

@test "-R 0 runs only a few maps ahead of its reader, however much room there is" {
	seq 6000000 >in
	mr-master in -R 0 -s 1M -j 2 -m "$NOTE; cat" | { eval "$STALL" && cmp - in; }
	(($(wc -l <seen) < 20))
}

@test "-R 0 waits for an early map that is slow, and not for one that is given up" {
	in_20_mb 'cat in | mr-master -R 0 -s 1M -j 2 --attempts 1 -m "$NOTE; ((MR_PARTITION > 0)) || { $STALL; }; cat" | cmp - in'
	rm starts seen
	in_20_mb 'mr-master in -R 0 -s 1M -j 2 --attempts 1 --max-failed 10 \
		-m "$NOTE; ((MR_PARTITION > 0)) || { $STALL; exit 1; }; cat" >out'
	tail -n "+$(head -1 out)" in | cmp - out
	(($(head -1 out) < 200000))
}

@test "a map that holds the others back gets its backup" {
	in_20_mb 'cat in | mr-master -R 0 -s 1M -j 2 --speculation \
		-m "[ \$MR_TASK.\$MR_ATTEMPT != map-00000.0 ] || sleep 1000; cat" | cmp - in'
}

@test "a low soft limit on descriptors is raised, though not for commands, and a hard one is kept to" {
	seq 64 >in
	job=(mr-master in -j 64 -S 4G --split-records 1 -R 0 --attempts 1 --no-speculation -q)
	(
		ulimit -Sn 64
		"${job[@]}" -m "$NOTE; echo >&2; until [ \$(wc -l <starts) = 64 ]; do sleep 0.3; done; ulimit -Sn"
	) | uniq | gives 64
	(
		ulimit -n 64
		"${job[@]}" -m 'echo >&2; sleep 0.1; cat'
	) | cmp - in
}

@test "under a low limit on processes, fewer tasks run at once" {
	((EUID == 0)) || skip 'needs a user with no other processes'
	unshare --mount true 2>/dev/null || skip 'needs the privilege to make namespaces'
	seq 16 | unshare --mount bash -ec '
		mount -t tmpfs tmpfs /run && mkdir /run/build && mount --bind "$BUILD" /run/build && cd /run && ulimit -u 40
		TMPDIR=/run setpriv --reuid 64123 --regid 64123 --clear-groups build/bin/mr-master -j 16 -S 4G \
			--split-records 1 --attempts 1 -k1,1n -m "sleep 0.1; cat | cat"' 2>&1 | gives "$(seq 16)"
}

@test "a damaged segment reruns its map alone, however long its path" {
	long=$TMPDIR/$(printf '%0200d/%0200d/%0120d' 0 0 0)
	mkdir -p "$long"
	seq 30000 >in
	launch in -T "$long" -s 50K -j 1 --attempts 1 -m "$NOTE; ((MR_PARTITION < 3)) || { $WAIT; }; cat"
	await has_started map-00003.0
	flip "$long"/mr-job-*/map-00001.0.segment
	touch go
	ends_with 0
	sort in | cmp - stdout
	starts | gives 'map-00000.0 map-00001.0 map-00001.1 map-00002.0 map-00003.0'
}
