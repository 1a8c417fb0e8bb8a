#!/usr/bin/env bats
# A standing master and its client.
# shellcheck disable=SC2016,SC2154

load common
load faults
load pool

@test "a submitted job gives the bytes of a local one, and outlives its client" {
	serve -j 2
	seq 50000 | awk '{ print $1 % 97 }' >in
	mr-master -i in -o local -R 3 -s 40K -r 'uniq -c'
	id=$(mr-job submit -i in -o out -R 3 -s 40K -r 'uniq -c')
	await state_is "$id" succeeded
	diff -r local out
	mr-job wait "$id"
	mr-job counters "$id" --json | json 'd["mr"]["map input records"]' | gives 50000
	mr-job status "${id:0:6}" --json | json 'd["state"], d["reduce"]["finished"]' | gives "('succeeded', 3)"
	mr-job list --json | json '[(j["name"], j["state"], j["map"]["fraction"]) for j in d]' | gives "[('out', 'succeeded', 1.0)]"
	mr-job workers --json | json '[(w["slots"], w["taken"]) for w in d]' | gives '[(2, 0)]'
	equal "$(find "$TMPDIR" -mindepth 1)" ''
}

@test "a submitted job's small partitions share tasks, and its page says which" {
	serve -j 2
	seq 5000 >in
	mr-master in -o local -R 131 --resume
	id=$(mr-job submit -i in -o out -R 131)
	mr-job wait "$id"
	diff -r local out
	mr-master --master socket in -R 131 | cmp - <(cat local/part-*)
	mr-job report "$id" report.html
	grep -qF "{\"partition\":128,\"count\":3,\"records\":$(cat local/part-001{28,29,30} | wc -l)," report.html
	id=$(mr-job submit -i in -o mapped -R 64 -m cat)
	mr-job wait "$id"
	mr-job status "$id" --json | json 'd["reduce"]["finished"]' | gives 64
}

@test "a submitted join prints one header, or makes one file" {
	serve -j 2
	{ echo id,n && seq 50 | sed 's/$/,1/'; } >table
	mr-join table table --on id >expected
	cp table copy
	mr-join table - --on id -R 3 --master socket <copy | cmp - expected
	mr-join table table --on id -R 3 --master socket --output-file out.gz
	gzip -dc out.gz | cmp - expected
}

@test "mr-master --master is a filter, with counters and a report" {
	serve
	printf 'b\na\nb\n' | mr-master --master socket -a count --counters counted --report report.html | gives "a${TAB}1"$'\n'"b${TAB}2"
	grep -q "map input records${TAB}3" counted
	grep -q '"state":"succeeded"' report.html
}

@test "wait exits as the job did, and its logs stay" {
	serve
	id=$(mr-job submit -i in -o out --attempts 2 -m 'echo "no good $MR_ATTEMPT" >&2; exit 3')
	fails 1 mr-job wait "$id"
	contains "$stderr" 'exited with status 3' 'no good 1' "job $id failed"
	mr-job logs "$id" map-00000.0 | gives 'no good 0'
	mr-job list --json | json 'd[0]["map"]["fraction"]' | gives 0.0
	[[ ! -e out ]]
}

@test "submit checks paths, and queues nothing then" {
	serve
	fails 1 mr-job submit -i missing -o out
	contains "$stderr" missing 'No such file'
	mkdir taken
	touch taken/file
	fails 1 mr-job submit -i in -o taken
	contains "$stderr" 'taken: the output exists'
	fails 2 mr-job submit -i in -o out --priority urgent
	mr-job list --json | json 'd' | gives '[]'
	equal "$(ls state/jobs)" ''
	fails 1 mr-job status 0123
	contains "$stderr" 0123
}

@test "scripts are those of the moment of submission" {
	serve -j 1
	hold first 1
	printf '#!/bin/sh\nsed s/^/old/\n' >map.sh
	chmod +x map.sh
	echo shipped >side
	id=$(mr-job submit -i in -o out -R 0 --file side -m './map.sh | head -1; cat side')
	printf '#!/bin/sh\nsed s/^/new/\n' >map.sh
	rm side
	touch go
	mr-job wait "$id"
	equal "$(cat out/part-*)" $'old1\nshipped'
}

@test "a job can be killed while it runs or waits, and an attempt without harm to its job" {
	serve -j 1
	first=$(hold a 1 --attempts 1)
	second=$(hold b 1)
	third=$(hold c 1)
	await has_started 'a map-00000.0'
	mr-job status "$first" --json | json 'd["state"], d["attempts"][0]["state"]' | gives "('running', 'running')"
	fails 1 mr-job kill "$first" map-00007.0
	mr-job kill "$first" map-00000.0
	await has_started 'a map-00000.1'
	mr-job kill "$second"
	touch go-a
	mr-job wait "$first"
	await has_started 'c map-00000.0'
	mr-job kill "$third"
	fails 1 mr-job wait "$third"
	contains "$stderr" 'was killed'
	state_is "$second" killed
	equal "$(find "$TMPDIR" -mindepth 1; ls -d out*; find . -name '*.mr-stage')" out-a
	starts_are 0 ^b
}

@test "FIFO goes by priority, which can be changed" {
	serve -j 1
	hold first 1
	await starts_are 1
	last=$(hold low 1 --priority low)
	hold normal 1
	hold high 1 --priority high
	mr-job priority "$(hold raised 1 --priority very-low)" very-high
	touch go
	mr-job wait "$last"
	equal "$(cut -d' ' -f1 starts | xargs)" 'first raised high normal low'
}

@test "the fair policy preempts the newest attempts, which are not failures" {
	printf '%s\n' 'policy fair' 'preempt 0.2' 'pool big weight 3' >conf
	serve -j 4 --config conf
	first=$(hold a 8 --pool small --attempts 1)
	await starts_are 4
	second=$(hold b 8 --pool big)
	await starts_are 3 ^b
	await slots_are 'a=1 b=3'
	mr-job status "$first" | awk '$2 == "running" { print $1 }' | gives map-00000.0
	touch go
	mr-job wait "$first"
	mr-job wait "$second"
	cat out-a/part-* | cmp - in-a
}

@test "the capacity policy lends idle slots, up to a limit" {
	printf '%s\n' 'policy capacity' 'queue default share 75' 'queue small share 25 limit 50' >conf
	serve -j 4 --config conf
	fails 1 hold none 1 --queue other
	contains "$stderr" 'no queue other' small
	hold a 8 --queue small
	await starts_are 2
	slots_are 'a=2'
	hold b 8
	await slots_are 'a=2 b=2'
	mr-job kill "$(mr-job list | awk '$9 == "a" { print $1 }')"
	await slots_are 'b=4'
}

@test "SIGHUP reads the configuration again, and a bad one changes nothing" {
	echo 'policy fifo' >conf
	serve -j 2 --config conf
	hold a 4 --pool a
	hold b 4 --pool b
	await slots_are 'a=2 b=0'
	printf '%s\n' 'policy fair' 'pool a wieght 2' >conf
	kill -HUP "$master"
	await grep -q 'old configuration stays' master.err
	grep -q 'conf.*2' master.err
	slots_are 'a=2 b=0'
	printf '\xef\xbb\xbfpolicy fair\r\n# a comment\r\npool a\r\npool b\r\npreempt 0' >conf
	kill -HUP "$master"
	await slots_are 'a=1 b=1'
}

@test "mr-streaming submits, with Hadoop's properties" {
	printf '%s\n' 'policy fair' 'pool research' >conf
	serve --config conf
	# shellcheck disable=SC2094 # the reducer waits for a line of progress
	mr-streaming -D mapreduce.job.priority=HIGH -D mapred.fairscheduler.pool=research -D mapreduce.job.name=old \
		-D mr.batch.files=2 -input in in -output out -mapper cat -cmdenv "HERE=$PWD" \
		-reducer "timeout 20 sh -c 'until grep -q map.[1-9] \$HERE/log; do sleep 0.05; done; wc -l'" 2>log
	equal "$(xargs <out/part-00000)" 200
	contains "$(<log)" ' map 0% reduce 0%' 'Map input records=200'
	mr-job list --json | json '[(j["name"], j["priority"], j["queue"]) for j in d]' | gives "[('old', 'high', 'research')]"
}

@test "the history and the journal are bounded" {
	echo 'history 3' >conf
	serve --config conf
	for i in {1..5}; do mr-master --master socket --name "job$i" <in >/dev/null; done
	mr-job list --json | json '[j["name"] for j in d]' | gives "['job3', 'job4', 'job5']"
	await eval '[[ $(ls state/jobs | wc -l) == 3 ]]'
	kill "$master"
	wait "$master"
	serve --config conf
	mr-job list --json | json '[j["name"] for j in d]' | gives "['job3', 'job4', 'job5']"
	equal "$(wc -l <state/journal)" 4
}

@test "after kill -9, no job is lost and no finished task runs again" {
	serve -j 1
	seq 4 >four
	first=$(mr-job submit -i four -o out --split-records 1 -m "cd $PWD; $NOTE; [ \$MR_TASK != map-00002 ] || { $WAIT; }; cat")
	second=$(hold b 1)
	await has_started map-00002.0
	kill -KILL "$master"
	await no_job_processes
	touch go
	serve -j 1
	mr-job wait "$first"
	mr-job wait "$second"
	equal "$(grep -v ^b starts | xargs)" 'map-00000.0 map-00001.0 map-00002.0 map-00002.1 map-00003.0'
}

# takeover OPTION...: kill the master once a command notes its start, while a client waits.
takeover() {
	serve -j 2
	local first=$master client
	start_master standby -j 2
	await grep -qs 'standing by' standby.err
	seq 20000 >in
	mr-master --master socket -i in -s 30K -R 2 -o out --no-speculation "$@" 3>&- &
	client=$!
	await test -s starts
	kill -KILL "$first"
	await grep -q listening standby.err
	touch go
	wait "$client"
	sort out/part-* | cmp - <(sort in)
	mr-job list --json | json '[j["state"] for j in d]' | gives "['succeeded']"
	equal "$(find "$TMPDIR" -mindepth 1; find . -name '*.mr-stage')" ''
}

@test "a standby takes over during the maps" {
	takeover -m "cd $PWD; $NOTE; $WAIT; cat"
}

@test "a standby takes over during the reducers, and runs no map again" {
	takeover -m "echo \$MR_TASK >>$PWD/maps; cat" -r "cd $PWD; $NOTE; $WAIT; cat"
	equal "$(sort maps | uniq -d)" ''
}

@test "a standby takes over once the output is in place" {
	takeover -r "echo \$MR_TASK >>$PWD/reducers; cat" --notify "echo told >>starts; $WAIT"
	equal "$(sort reducers | uniq -d)" ''
}

@test "a submission that meets a dying master makes one job" {
	serve
	local first=$master client
	start_master standby
	await grep -qs 'standing by' standby.err
	kill -STOP "$first"
	mr-job submit -i in -o out >id 3>&- &
	client=$!
	await grep -qs . "/proc/$client/fdinfo/4"
	kill -KILL "$first"
	wait "$client"
	mr-job wait "$(<id)"
	mr-job list | wc -l | gives 2
}

@test "workers join by socket and by TCP, and come back to a standby with their maps' outputs" {
	(umask 077 && head -c 32 /dev/urandom >key)
	serve -j 0 --listen 127.0.0.1:0 --key-file key
	await grep -q 'on 127' master.err
	local first=$master address
	address=$(sed -n 's/.*listening on \(127.*\)/\1/p' master.err)
	start_master standby -j 0 --listen "$address" --key-file key
	mkdir "$TMPDIR"/{a,b}
	mr-worker -j 1 -S 256M -T "$TMPDIR/a" --name a socket 2>a.err 3>&- &
	mr-worker -j 1 -S 256M -T "$TMPDIR/b" --name b --key-file key "127.0.0.1:1,$address" 2>b.err 3>&- &
	await eval '[[ $(mr-job workers | wc -l) == 3 ]]'
	seq 20000 >in
	id=$(mr-job submit --master "$address" --key-file key -i in -s 20K -R 2 -o out --no-speculation \
		-m "echo \$MR_TASK >>$PWD/maps; cat" -r "cd $PWD; $NOTE; $WAIT; cat")
	await starts_are 2
	kill -KILL "$first"
	await starts_are 4
	touch go
	mr-job wait --master "$address" --key-file key "$id"
	sort out/part-* | cmp - <(sort in)
	equal "$(sort maps | uniq -d)" ''
	mr-job status "$id" --json | json 'sorted({a["host"] for a in d["attempts"]})' | gives "['a', 'b']"
	await eval '[[ -z $(find "$TMPDIR" -name "*.segment") ]]'
}

@test "a worker waits for the next master after a call that one takes as it dies" {
	serve -j 0
	mr-worker -j 1 -S 256M --name a socket 3>&- &
	await eval '[[ $(mr-job workers | wc -l) == 2 ]]'
	kill -KILL "$master"
	wait "$master" || :
	socat -u UNIX-LISTEN:socket,unlink-early,readbytes=1 - >heard
	[[ -s heard ]]
	start_master next -j 0
	await eval '[[ $(mr-job workers | wc -l) == 2 ]]'
}

@test "TCP needs a key, and the right one" {
	fails 2 mr-master --serve --state state --listen 127.0.0.1:0
	contains "$stderr" 'needs --key-file'
	(umask 077 && head -c 32 /dev/urandom >key && head -c 32 /dev/urandom >other)
	serve --listen 127.0.0.1:0 --key-file key
	await grep -q 'on 127' master.err
	fails 1 mr-job list --key-file other --master "$(sed -n 's/.*listening on \(127.*\)/\1/p' master.err)"
	contains "$stderr" key
}

@test "master and worker tell systemd when they are ready" {
	socat -u UNIX-RECV:notify - >told 3>&- &
	local listener=$!
	await test -S notify
	NOTIFY_SOCKET=$PWD/notify serve
	await grep -q READY=1 told
	NOTIFY_SOCKET=$PWD/notify mr-worker socket 3>&- &
	await eval '[[ $(grep -c READY=1 told) == 2 ]]'
	kill "$listener"
	mr-master --master socket -R 0 -m 'echo "[$NOTIFY_SOCKET]"' <in | gives '[]'
}

@test "a state of version 1 opens whole, and its queued job runs" {
	((EUID == 0)) || skip "the sample's jobs are root's"
	cp -r "$ROOT/tests/samples/state-1" state
	serve
	read -r finished waiting < <(mr-job list --json | json '" ".join(j["job"] for j in d)')
	equal "$(mr-job wait "$finished" | xargs), $(mr-job logs "$finished" map-00000.0)" 'a b, said'
	mr-job wait "$waiting" | xargs | gives 'x y shipped'
	mr-job list --json | json '[(j["name"], j["priority"]) for j in d]' | gives "[('finished', 'normal'), ('waiting', 'high')]"
}

@test "a job that only notifies holds no slot" {
	serve -j 1
	first=$(hold a 1 --notify "touch notifying; until [ -e notified ]; do sleep 0.02; done")
	touch go-a
	await test -e notifying
	mr-master --master socket -r 'wc -l' <in | gives 100
	fails 1 mr-job kill "$first"
	contains "$stderr" 'is finishing'
	touch notified
	mr-job wait "$first"
}

@test "a job whose own master is told to stop goes on from where it was" {
	serve -j 1
	seq 3 >three
	id=$(mr-job submit -i three -o out --split-records 1 -m "cd $PWD; $NOTE; [ \$MR_TASK != map-00001 ] || { $WAIT; }; cat")
	await has_started map-00001.0
	pkill -P "$master" -x mr-master
	await has_started map-00001.1
	touch go
	mr-job wait "$id"
	starts_are 1 map-00000
}

@test "a worker on the socket serves a master that listens on one address, and keeps its work through a restart" {
	(umask 077 && head -c 32 /dev/urandom >key)
	serve -j 0 --listen 127.0.0.2:0 --key-file key
	mr-worker -j 1 -S 256M socket 2>worker.err 3>&- &
	seq 3 >three
	id=$(mr-job submit -i three -o out --split-records 1 -m "cd $PWD; $NOTE; [ \$MR_TASK != map-00001 ] || { $WAIT; }; cat")
	await has_started map-00001.0
	kill "$master"
	wait "$master"
	serve -j 1
	await has_started map-00001.1
	touch go
	mr-job wait "$id"
	starts_are 1 map-00000
}
