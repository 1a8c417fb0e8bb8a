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

# Root may read any file, unless it gives up that power.
without_privilege() {
	if ((EUID == 0)); then
		setpriv --bounding-set -dac_override,-dac_read_search "$@"
	else
		"$@"
	fi
}

@test "directories are read to any depth in byte order, and inputs as given" {
	make_files d/b d/a/z d/a.x d/B d/a/y/1 first
	mr-master -R 0 first d first | gives $'first\nd/B\nd/a.x\nd/a/y/1\nd/a/z\nd/b\nfirst'
}

@test "_ and . names are passed over inside directories, and read when named" {
	make_files d/a d/_x d/.y d/_sub/b
	mr-master d | gives d/a
	mr-master 'd/*' | gives d/a
	mr-master -R 0 d/_x d/.y d/_sub 'd/_[x]' | gives $'d/_x\nd/.y\nd/_sub/b\nd/_x'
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
