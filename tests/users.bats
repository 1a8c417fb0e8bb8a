#!/usr/bin/env bats
# A pool that root runs for real accounts, which exist only in the test's namespaces.
# shellcheck disable=SC2016,SC2154

load common
load cluster

# The test's directory is /run/test there, and the programs are in /run/build.
make_pool() {
	((EUID == 0)) || skip 'needs root'
	make_world "$BATS_TEST_TMPDIR"
	printf '%s\n' 'alice:x:61001:61001::/run/test/alice:/bin/sh' 'bob:x:61002:61002::/run/test/bob:/bin/sh' >>"$BATS_TEST_TMPDIR/etc/passwd"
	mkdir -m 1777 scratch worker-scratch open
	install -d -m 700 -o 61001 alice
	install -d -m 700 -o 61002 bob
	chmod 755 .
	world sh -ec 'mkdir /run/test /run/build; mount --bind . /run/test; mount --bind "$BUILD" /run/build'
	(umask 077 && for name in cluster alice; do head -c 32 /dev/urandom >$name.key; done)
	install -m 600 -o 61001 alice.key alice/key
	echo 'user alice /run/test/alice.key' >conf
	seq 100 >in
	as root mr-master --serve --state ../state --listen ../socket --listen 127.0.0.1:7000 --key-file ../cluster.key \
		--config ../conf -S 512M "$@" 2>master.err 3>&- &
	await grep -qs 'on 127' master.err
}

add_worker() {
	as root mr-worker --key-file ../cluster.key -j 2 -S 512M -T /run/test/worker-scratch 127.0.0.1:7000 2>worker.err 3>&- &
}

# as USER COMMAND...: in that user's home.
as() {
	mkdir -p "$1"
	world env -C "/run/test/$1" PATH="/run/build/bin:/usr/bin:/bin" TMPDIR=/run/test/scratch MR_MASTER=/run/test/socket \
		setpriv --reuid "$1" --regid "$(world id -g "$1")" --clear-groups "${@:2}"
}

teardown() {
	end_world
}

runs_as_its_submitter() {
	as alice mr-master --master ../socket -i ../in -o out -m 'id -un' -r 'cat; id -un; id -G'
	equal "$(xargs <alice/out/part-00000)" 'alice alice 61001'
	equal "$(stat -c %u alice/out alice/out/* | sort -u)" 61001
	as alice mr-master --master ../socket -R 0 -m '{ cat /run/test/cluster.key /run/test/state/journal 2>&1 || :; } | grep -c denied' <in | gives 2
}

@test "a job runs as its submitter, on the master's own slots" {
	make_pool -j 2
	runs_as_its_submitter
}

@test "a job runs as its submitter, on a worker" {
	make_pool -j 0
	add_worker
	runs_as_its_submitter
}

@test "a job lists, reads and writes only what its user can" {
	make_pool -j 2
	echo secret >alice/file
	fails 1 as bob mr-job submit -i ../alice/file -o out
	contains "$stderr" 'Permission denied'
	fails 1 as bob mr-job submit -i ../in -o ../alice/out
	contains "$stderr" 'Permission denied'
	fails 1 as bob mr-job submit -i ../in -o out --file ../alice/file
	as bob sh -c 'mkdir linked; cp ../in linked/a; ln -s /run/test/alice/file linked/b'
	fails 1 as bob mr-master --master ../socket -i linked
	contains "$stderr" 'Permission denied'
}

@test "another user sees nothing of a job, and cannot kill it" {
	make_pool -j 0
	add_worker
	echo hush-file >alice/side
	chmod 600 alice/side
	chown 61001 alice/side
	id=$(as alice mr-job submit -i ../in -o out --env TOKEN=hush-env --file side \
		-m 'echo $TOKEN >&2; cat side >$TMPDIR/copy; touch /run/test/open/started; sleep 1000')
	await test -e open/started
	for verb in logs status counters report wait kill; do
		fails 1 as bob mr-job "$verb" "$id"
		contains "$stderr" "is alice's"
	done
	fails 1 as bob mr-job priority "$id" low
	grep -rq hush-file worker-scratch
	equal "$(as bob sh -c 'grep -rlsa "hush-[ef]" /run/test /proc/[0-9]*/environ /proc/[0-9]*/cmdline -D skip' || :)" ''
	as alice mr-job kill "$id"
}

@test "access lists let others view and control" {
	make_pool -j 2
	id=$(as alice mr-job submit -i ../in -o out --allow-view bob -m 'echo seen >&2')
	as bob mr-job wait "$id"
	as bob mr-job logs "$id" map-00000.0 | gives seen
	id=$(as alice mr-job submit -i ../in -o out2 --allow-control carol,bob -m 'sleep 1000')
	fails 1 as bob mr-job logs "$id"
	as bob mr-job kill "$id"
	fails 1 as alice mr-job wait "$id"
}

@test "over TCP a key names its user, and a user's key makes no worker" {
	make_pool -j 2
	as alice mr-master --master 127.0.0.1:7000 --key-file key -R 0 -m 'id -un' <in | gives alice
	fails 1 as alice mr-worker --key-file key 127.0.0.1:7000
	contains "$stderr" "the cluster's key"
	fails 1 as bob mr-worker ../socket
}

@test "a file that all may read is cached once for all" {
	make_pool -j 0
	add_worker
	seq 100000 200000 >public
	for user in alice bob; do
		as $user mr-master --master ../socket --file ../public -R 0 -m 'wc -l <public' <in | gives 100001
	done
	equal "$(find worker-scratch -type f -size "$(stat -c %s public)c" | wc -l)" 1
}

@test "a master that is not root takes its own user alone" {
	make_pool
	as alice mr-master --serve --state state --listen ../open/socket 2>alice.err 3>&- &
	await grep -qs listening alice.err
	as alice mr-job list --master ../open/socket
	chmod 666 open/socket
	fails 1 as bob mr-job list --master ../open/socket
	contains "$stderr" 'takes only alice'
}
