#!/usr/bin/env bats
# Which files a job reads, and in what order.

load common
load inputs

# make_files PATH...: each holds its own path.
make_files() {
	local path
	for path; do
		mkdir -p -- "$(dirname -- "$path")"
		echo "$path" >"$path"
	done
}

@test "directories are read to any depth in byte order, and inputs as given" {
	make_files d/b d/a/z d/a.x d/B d/a/y/1 first
	mr-master -R 0 first d first | gives $'first\nd/B\nd/a.x\nd/a/y/1\nd/a/z\nd/b\nfirst'
}

@test "dot files and markers are passed over inside directories, and read when named" {
	make_files d/a d/.y d/_SKIPPED d/_temporary/b
	mr-master d | gives d/a
	mr-master 'd/*' | gives d/a
	mr-master -R 0 d/_SKIPPED d/.y d/_temporary 'd/.[y]' '?/_SKIPPED' |
		gives $'d/_SKIPPED\nd/.y\nd/_temporary/b\nd/.y\nd/_SKIPPED'
}

@test "other names that start with _ are read: in directories, patterns and archives" {
	local read=(d/_2024/a d/_SUCCESS.txt d/__init__.py d/_config.yml d/_started_late) expected
	expected=$(printf '%s\n' "${read[@]}")
	make_files "${read[@]}" d/{_SUCCESS,_SKIPPED,_started_17,_committed_17,_metadata,.git/a} \
		d/{__MACOSX,_temporary/0,_spark_metadata,_logs/history}/a
	tar czf d.tgz ./d
	zip -qr d.zip d
	for input in d 'd/*' 'd/_*' d.tgz d.zip; do
		mr-master "$input" | gives "$expected"
	done
}

@test "a name that only looks like a marker of Hadoop's or Spark's is read" {
	local read=(d/_committed_1/a d/_logs/x.log d/_metadata/y.csv d/_started_2024.log) expected
	expected=$(printf '%s\n' "${read[@]}")
	make_files "${read[@]}" d/out/{_metadata,_committed_vacuum17,_logs/skip/a,__magic_job-1/a}
	tar czf d.tgz d
	for input in d 'd/*' d.tgz; do
		mr-master "$input" | gives "$expected"
	done
}

@test "a shell's * over an output gives its parts, and not its markers" {
	echo a >in
	: >bad.gz
	mr-master --skip-bad-files 1 -o out in bad.gz
	mr-master out/* | gives a
	mr-master -k1,1 -a count out/_SKIPPED | gives "file${TAB}1"
}

@test "a job never reads its --reuse directory, nor another's, but reads a user's file there" {
	make_files d/a d/cache/notes d/format d/0123456789abcdef
	local expected=$'d/0123456789abcdef\t1\nd/a\t1\nd/cache/notes\t1\nd/format\t1'
	for _ in 1 2 3; do
		mr-master d --reuse d/cache -a count | gives "$expected"
	done
	mr-master 'd/*' -a count | gives "$expected"
	rm d/cache/notes
	mr-master d/* -m cat -r 'wc -l' | gives 3
	fails 1 mr-master d/cache
	contains "${stderr:?}" d/cache 'no input'
}

@test "a job never reads its scratch or staging directory, nor one that another has kept" {
	make_files a
	mr-master . -T . --keep | gives a
	mr-master . -T . | gives a
	mr-master ./* | gives a
	mr-master . -T . -o out
	gives a <out/part-00000
}

@test "a job never reads its report, its counters, or where its own output goes" {
	make_files d/a
	echo earlier | tee d/out d/errors >d/piped
	ln -s out d/link
	for _ in 1 2; do
		mr-master d -v --report d/page --counters d/counters --own-file d/piped >>d/out 2>>d/errors
	done
	gives $'earlier\nd/a\nd/a' <d/out
	fails 1 mr-master d/a d/piped --own-file d/piped
	contains "$stderr" d/piped 'the job writes'
}

@test "--update takes no notice of a job's own files among its input" {
	make_files d/a
	for _ in 1 2 3; do
		mr-master d -o out --update --counters d/counters -m 'echo ran >>runs; cat' >>d/log 2>&1
	done
	gives ran <runs
}

@test "quoted patterns are expanded, and a name that exists is no pattern" {
	make_files logs/1/a.log logs/1/b.txt logs/2/c.log logs/file 'odd[1]' odd1
	mr-master -i 'logs/*/*.log' | gives $'logs/1/a.log\nlogs/2/c.log'
	mr-master "$PWD/logs/?/[b]*" | gives logs/1/b.txt
	mr-master 'logs/*/' | gives $'logs/1/a.log\nlogs/1/b.txt\nlogs/2/c.log'
	mr-master 'odd[1]' | gives 'odd[1]'
}

@test "a path or pattern that yields no file fails, and the old output stays" {
	echo old | mr-master -o out
	mkdir logs
	for input in 'logs/*.gz' logs missing; do
		fails 1 mr-master --overwrite -o out "$input"
		contains "${stderr:?}" "$input"
		equal "$(cat out/part-00000)" old
	done
}

@test "--files-from takes lines or NULs, from a file or a pipe" {
	make_files 'a b' c $'d\ne'
	printf 'c\r\n\na b' >list
	mr-master -R 0 --files-from list | gives $'c\na b'
	printf 'd\ne\0c\0' | mr-master -R 0 --files-from - | gives $'d\ne\nc'
	mr-master --files-from <(echo c) | gives c
	fails 1 mr-master --files-from <(echo missing)
	contains "$stderr" missing
	fails 1 mr-master --files-from /dev/null
	contains "$stderr" 'names no file'
}

@test "symbolic links are followed without looping" {
	make_files d/sub/a elsewhere/b c
	ln -s .. d/sub/up
	ln -s ../elsewhere d/directory
	ln -s ../d elsewhere/back
	ln -s ../c d/file
	mr-master d | gives $'c\nd/sub/a\nelsewhere/b'
}

@test "named pipes, process substitution and files in /proc are read" {
	mkfifo pipe
	echo a >pipe 3>&- &
	mr-master -R 0 pipe <(echo b | gzip) /dev/stdin <<<c | gives $'a\nb\nc'
	mr-master /proc/sys/kernel/ostype | gives Linux
}

@test "a named pipe inside a directory is an error, not a wait" {
	make_files d/a
	mkfifo d/pipe
	fails 1 mr-master d
	contains "$stderr" d/pipe
}

@test "any bytes may be in a name" {
	local names=($'\t\n\r\\' ' ' '$(touch x)' '*' -n $'\xff\x01') name
	mkdir d
	for name in "${names[@]}"; do echo a >"d/$name"; done
	mr-master -s 1 -a count d | gives $'a\t6'
	mr-master -R 0 --per-file -m "echo \"\$MR_INPUT_FILE\"" d |
		gives "$(printf 'd/%s\n' "${names[@]}")"
}

@test "a dangling link is an error, or is left out" {
	make_files d/a
	ln -s nowhere d/link
	fails 1 mr-master d
	contains "$stderr" d/link dangling
	mr-master --skip-bad-files 1 d | gives d/a
}

@test "an unreadable file or directory is an error" {
	make_files d/a d/secret e/closed/a
	chmod 0 d/secret e/closed
	fails 1 without_privilege mr-master e
	chmod 700 e/closed
	contains "$stderr" 'e/closed: Permission denied'
	fails 1 without_privilege mr-master d
	contains "$stderr" 'd/secret: Permission denied'
	without_privilege mr-master --skip-bad-files 1 d | gives d/a
}
