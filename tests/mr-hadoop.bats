#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # scripts expand their own variables; run sets stderr

load common
load manual

# These tests remove files, so all that could name a place for them is in the test's own directory.
eval "common_$(declare -f setup)"
setup() {
	common_setup
	export HOME=$BATS_TEST_TMPDIR/home MR_HDFS=$BATS_TEST_TMPDIR/hdfs HADOOP_USER_NAME=ann TZ=UTC \
		RCLONE_CONFIG=/dev/null
	unset XDG_DATA_HOME
	mkdir -p "$HOME" books
	printf 'b a\nb\n' >books/one
	printf 'c b\n' >books/two
}

fs() {
	mr-hadoop fs "$@"
}

# refused MESSAGE VERB...
refused() {
	fails 1 fs "${@:2}"
	equal "$stderr" "$1"
}

@test "a script that puts, runs two jobs and gets runs unchanged, twice" {
	printf '#!/bin/sh\ntr " " "\\n" | grep -vxFf stop\n' >words.sh
	cat >run.sh <<-'END'
		set -e
		hadoop version | head -1
		start-dfs.sh && "$HADOOP_HOME"/sbin/start-yarn.sh
		hdfs dfsadmin -safemode leave | grep -qx 'Safe mode is OFF'
		hdfs dfs -rm -r -f -skipTrash /word-counts /user/ann/in counts /stop-lists
		hdfs dfs -mkdir -p /user/ann/in /stop-lists
		hadoop dfs -copyFromLocal books/* in
		echo a | hadoop fs -put - /stop-lists/stop.txt
		"$HADOOP_HOME"/bin/hadoop jar "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar \
			-files words.sh,hdfs:///stop-lists/stop.txt#stop -input hdfs://localhost:9000/user/ann/in -output counts \
			-mapper words.sh -reducer 'uniq -c' -numReduceTasks 2
		hadoop fs -test -e counts/_SUCCESS
		yarn jar streaming.jar -input 'counts/part-*' -output "$(hdfs getconf -confKey fs.defaultFS)/word-counts" \
			-mapper "awk '{ print \$1, \$2 }'"
		hadoop fs -getmerge /word-counts result
	END
	mr-hadoop exec sh run.sh 2>log | gives 'Hadoop 3.4.2'
	mr-hadoop exec sh run.sh 2>log | gives $'Hadoop 3.4.2\nDeleted /word-counts\nDeleted /user/ann/in\nDeleted counts\nDeleted /stop-lists'
	equal "$(xargs <result)" '1 c 3 b'
	cmp result "$MR_HDFS/word-counts/part-00000"
	nothing_left
}

@test "the example of mr-hadoop(1) runs, and so does a script through a link to HADOOP_HOME" {
	sample_log
	equal "$(transcribe mr-hadoop.1)" 3
	cat command.{1,2,3} | bash -e 2>log | xargs | gives '1 /a 2 /b'
	mr-hadoop exec sh -c 'ln -s "$HADOOP_HOME" installed'
	installed/bin/hadoop jar installed/hadoop-streaming.jar -input /pages -output /again -mapper 'wc -l' 2>log
	installed/bin/hdfs dfs -cat /again/part-00000 | gives $'2\t'
}

@test "the verbs that describe print Hadoop's columns" {
	umask 022
	chmod 644 books/*
	touch -d '2027-01-02 17:53:04' books/*
	fs -put -p books
	who="$(id -un) $(id -gn)"
	fs -ls books/ | gives "Found 2 items
-rw-r--r--   1 $who          6 2027-01-02 17:53 books/one
-rw-r--r--   1 $who          4 2027-01-02 17:53 books/two"
	fs -ls -R | awk '{ print substr($1, 1, 1) $2, $8 }' | gives $'d- books\n-1 books/one\n-1 books/two'
	fs -ls -C 'hdfs:///user/*/b??ks/{two,o*}' | gives $'hdfs:///user/ann/books/one\nhdfs:///user/ann/books/two'
	fs -ls -C -S -r books | gives $'books/two\nbooks/one'
	TZ=Asia/Tokyo fs -stat books/one | gives '2027-01-02 17:53:04'
	fs -stat '%n %b %F %a' books/two | gives 'two 4 regular file 644'
	fs -du books | gives $'6  6  books/one\n4  4  books/two'
	fs -count books | gives '           1            2                 10 books'
	fs -count -q -v books | awk '{ print $1, $6 }' | gives $'QUOTA FILE_COUNT\nnone 2'
	fs -dus books | gives '10  10  books'
	fs -lsr | cmp - <(fs -ls -R)
	fs -df / | awk '{ print $2 }' | xargs | gives "Size $(($(stat -fc '%b * %S' .)))"
	fs -find | xargs | gives '. books books/one books/two'
	fs -find / -name '*o*' -a -iname 'T*' -print0 | cmp - <(printf '/user/ann/books/two\0')
	refused 'find: Unexpected argument: -type' -find / -type f
	head -c 1536 /dev/zero | fs -put - /zeros
	fs -du -s -h /zeros | gives '1.5 K  1.5 K  /zeros'
	fs -touchz empty
	for test in '-d books' '-f books/one' '-s books/one' '-z empty'; do
		# shellcheck disable=SC2086
		fs -test $test
	done
	refused '' -test -d books/one
	refused '' -test -z books/one
	refused '' -test -e nope
}

@test "the verbs that copy, print and change do as Hadoop's" {
	fs -put books /b
	fs -cp /b /c
	fs -cp /b/one /c/three
	fs -mkdir /d
	fs -mv /c/one /c/two /d
	fs -cat '/d/*' /c/three | gives $'b a\nb\nc b\nb a\nb'
	fs -get /d
	diff -r books d
	fs -getmerge -nl /d deep/merged
	equal "$(<deep/merged)" $'b a\nb\n\nc b'
	seq 1000 >numbers
	gzip -k numbers
	cp numbers 'a b'
	fs -put numbers numbers.gz "file://$PWD/a%20b" .
	fs -text numbers.gz | cmp - numbers
	fs -head 'a b' | cmp - <(head -c 1024 numbers)
	fs -tail numbers | cmp - <(tail -c 1024 numbers)
	fs -put -f books/two numbers
	fs -cat numbers | gives 'c b'
	fs -chmod -R 700 /d
	fs -chmod go+r /d/one
	fs -chown -R hdfs:supergroup /d
	fs -stat %a '/d/*' | xargs | gives '744 700'
	fs -rmr /b /c | gives $'Deleted /b\nDeleted /c'
	fs -expunge
	fs -ls -C / | xargs | gives '/d /user'
}

@test "files are appended to, touched and moved in, and only an empty directory goes with -rmdir" {
	fs -appendToFile books/one books/two all
	echo d | fs -appendToFile - all
	refused "appendToFile: \`nope': No such file or directory" -appendToFile books/one nope all
	refused "appendToFile: \`books': Is a directory" -appendToFile books all
	fails 1 fs -appendToFile "$MR_HDFS/user/ann/all" all
	fails 1 fs -appendToFile books/one /proc/self/mem all
	touch -d 2001-01-01 "$MR_HDFS/user/ann/all"
	fs -touch all new
	fs -touch -c absent
	[[ $(fs -stat all) != 2001* ]]
	fs -cat all new | gives $'b a\nb\nc b\nd'
	fs -put -t 4 books/one
	fs -setrep -w 3 one
	refused "setrep: \`absent': No such file or directory" -setrep 3 absent
	fs -chgrp -R supergroup .
	refused "moveFromLocal: \`one': File exists" -moveFromLocal books/one .
	ln -s "$BATS_TEST_TMPDIR" up
	fails 1 fs -moveFromLocal up/hdfs /inside
	fs -moveFromLocal books /moved
	[[ ! -e books ]]
	fs -mkdir /empty
	refused "rmdir: \`/moved': Directory is not empty" -rmdir /moved /empty
	fs -rmdir --ignore-fail-on-non-empty /moved
	fs -ls -C / | xargs | gives '/moved /user'
	fs -cat '/moved/*' | gives $'b a\nb\nc b'
}

@test "errors have Hadoop's words and statuses, and the other paths are still done" {
	fs -put books
	for verb in ls cat text rm du count stat get tail; do
		refused "$verb: \`nope': No such file or directory" "-$verb" nope
	done
	fs -rm -f nope
	refused "mkdir: \`books': File exists" -mkdir books
	refused "mkdir: \`/a': No such file or directory" -mkdir /a/b
	refused "put: \`books/one': File exists" -put books/one books
	refused "put: \`new': No such file or directory" -put books/one books/two new
	refused "mv: \`books/two': File exists" -mv books/one books/two
	refused "rm: \`books': Is a directory" -rm books
	refused "cp: \`books' to \`books/in': is a subdirectory of itself" -cp books books/in
	refused "touchz: \`books/one': Not a zero-length file" -touchz books/one
	run -1 --separate-stderr fs -cat nope books/two
	equal "$output" 'c b'
	fails 255 fs -frobnicate
	fails 255 fs -rm -x books
	fails 255 fs -mv books
	fails 1 mr-hadoop jar wordcount.jar WordCount in out
	contains "$stderr" wordcount.jar
}

@test "no path or link leads out of MR_HDFS" {
	fs -mkdir /in
	ln -s "$PWD/books" "$MR_HDFS/out"
	ln -s "$PWD/books/one" "$MR_HDFS/in/link"
	ln -s "$PWD/new" "$MR_HDFS/dangling"
	cp -a books before
	# Go no further unless the root is ours.
	fs -ls -C / | xargs | gives '/dangling /in /out /user'
	for words in "-rm -r $PWD/books" '-rm -r /../work/books' '-rm -r ../../../work/books' '-rm -r /.*/work/books' \
		'-rm -r /{..,x}/work/books' '-rm /out/one' '-rm /o*/one' '-rm -r /' '-rm -r /in/..' '-cat /in/link' '-cp /in /copy' \
		'-put books/one /out/three' '-put -f books/two /in/link' '-put books/one /dangling' '-mkdir -p /out/d' \
		'-mv /out/one /mine' '-chmod 0 /out' '-touchz /dangling' '-getmerge /in merged' \
		'-appendToFile books/two /in/link' '-appendToFile books/two /dangling' '-rmdir /out' '-touch /out/new'; do
		read -ra words <<<"$words"
		fails 1 fs "${words[@]}"
	done
	fails 1 fs -rm -r ''
	for words in '-input /in -output /o' '-input /out -output /o' '-input /.*/work/books -output /o' \
		'-input /user/ann -output /out/o' '-files hdfs:///out/one -input /user/ann -output /o'; do
		read -ra words <<<"$words"
		run ! mr-hadoop streaming "${words[@]}"
	done
	fs -chmod -R 700 /in
	fs -rm -r /out/ /in
	diff -r before books
	equal "$(stat -c %a books/one)" "$(stat -c %a before/one)"
	equal "$(echo *; ls -A "$MR_HDFS")" $'before books\ndangling\nuser'
}

@test "a put is whole or absent" {
	ln -s nowhere books/zero
	fails 1 fs -put books
	equal "$(ls -A "$MR_HDFS/user/ann")" ''
	mkfifo pipe
	mr-hadoop fs -put - slow <pipe 3>&- &
	exec 5>pipe
	echo half >&5
	await grep -rq half "$MR_HDFS"
	kill -KILL $!
	exec 5>&-
	refused "cat: \`*': No such file or directory" -cat '*'
}

@test "MR_HDFS has a default, / is local mode, and mr-streaming by itself ignores it" {
	MR_HDFS='' fs -put books/one
	cmp books/one "$HOME/.local/share/mr/hdfs/user/ann/one"
	MR_HDFS=/ mr-hadoop streaming -input books/two -output "hdfs://$PWD/local" -mapper cat 2>log
	MR_HDFS=/ fs -cat local/part-00000 | gives $'c b\t'
	mr-hadoop exec mr-streaming -input books/two -output direct -mapper cat 2>log
	diff -r local direct
	fs -fs file:/// -cat books/two | gives 'c b'
	MR_HDFS='odd [*]' mr-hadoop exec sh -c 'hadoop fs -put books && cd books && mapred streaming -input books -output o' 2>log
	[[ -s 'odd [*]/user/ann/o/part-00000' ]]
}

@test "MR_HDFS may be in a store" {
	command -v rclone >/dev/null || skip 'needs rclone'
	local -x MR_HDFS=:local:$PWD/store
	fs -put books
	mr-hadoop streaming -input books -output /out -mapper cat 2>log
	fs -mv /out /moved
	fs -cat '/moved/p*' | gives $'b\t\nb a\t\nc b\t'
	fs -appendToFile books/two books/one
	fs -cat books/one | gives $'b a\nb\nc b'
	fails 1 fs -rmdir books
	fs -rm -r books
	equal "$(find store -type f | sort | xargs)" 'store/moved/_SUCCESS store/moved/part-00000'
}

@test "tasks can call hadoop, and --config gives properties" {
	fs -put books
	mkdir conf
	echo '<configuration><property name="mapreduce.job.reduces" value="0"/></configuration>' >conf/mapred-site.xml
	mr-hadoop --config conf streaming -input books/two -output out -mapper 'hadoop fs -cat books/one' 2>log
	fs -cat out/part-00000 | gives $'b a\t\nb\t'
}

@test "mapred job -kill ends the job of that id" {
	fs -put books
	mr-hadoop streaming -input books -output out -mapper "sh -c 'touch $PWD/started; sleep 1000'" 2>log 3>&- &
	await test -e started
	id=$(grep -oE 'Running job: job_[0-9]+_[0-9]{4}$' log | cut -d' ' -f3)
	fails 255 mr-hadoop job -kill "job_1${id#job_}"
	mr-hadoop exec mapred job -kill "$id" | gives "Killed job $id"
	wait $! || true
	nothing_left
	equal "$(ls -A "$MR_HDFS/user/ann")" books
}

@test "the log has the lines that clients parse, and a terminal gets no bar" {
	fs -put books
	cat >slow <<-'END'
		#!/bin/sh
		case $mapred_task_id in
		*_000001_0) echo sorry >&2 && exit 3 ;;
		*_000001_1) timeout 20 sh -c "until grep -q 'map [5-9].% reduce 0%' log; do sleep 0.05; done" ;;
		esac
	END
	TERM=xterm script -qfec 'mr-hadoop streaming -input books -output out -mapper ./slow' log </dev/null >/dev/null
	id=$(grep -oE 'Running job: job_[0-9]+_[0-9]{4}' log)
	contains "$(tr -d '\r' <log)" ' map 0% reduce 0%' ' map 100% reduce 100%' \
		"Task Id : attempt_${id#*_}_m_000001_0, Status : FAILED"$'\nError: ' sorry 'exited with status 3'
	grep 'map [5-9].% reduce 0%' log
	TERM=dumb script -qec 'mr-master books -m "sleep 0.6"' dumb </dev/null >/dev/null
	run -1 grep -F 'map    [' log dumb
}

@test "a luigi job runs, and is then known to be complete" {
	local python=$ROOT/build/servers/luigi/bin/python
	[[ -x $python ]] || skip 'needs luigi'
	fs -put books /books
	cat >count.py <<-'END'
		import luigi, luigi.contrib.hadoop, luigi.contrib.hdfs

		class Books(luigi.ExternalTask):
		    def output(self):
		        return luigi.contrib.hdfs.HdfsTarget("/books")

		class Count(luigi.contrib.hadoop.JobTask):
		    n_reduce_tasks = 1

		    def requires(self):
		        return Books()

		    def output(self):
		        return luigi.contrib.hdfs.HdfsTarget("/counts")

		    def mapper(self, line):
		        return ((word, 1) for word in line.split())

		    def reducer(self, word, counts):
		        yield word, sum(counts)
	END
	printf '%s\n' '[hadoop]' 'streaming-jar=hadoop-streaming.jar' "python-executable=$python" >luigi.cfg
	mr-hadoop exec "$python" -c 'import count, luigi
assert luigi.build([count.Count()], local_scheduler=True) and count.Count().complete()' 2>log || { grep -v 'adding to tar' log && false; }
	fs -cat '/counts/part-*' | xargs | gives 'a 1 b 3 c 1'
}

@test "an input that is only on the local disk is said to be there" {
	run -5 mr-hadoop exec mapred streaming -input books -output out -mapper cat
	contains "$output" 'Input path does not exist: books (the local one needs file://'
}
