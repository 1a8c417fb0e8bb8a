#!/usr/bin/env bats
# --key is the sort key, whatever stands beside it.

load common

@test "--key sorts beside --listen and --key-file" {
	(umask 077 && head -c 32 /dev/urandom >key)
	printf 'a\t1\nb\t2\n' >in
	mr-master in --key 2,2r --listen 127.0.0.1:0 --key-file key | gives $'b\t2\na\t1'
}

@test "a file that is given to --key is refused, naming --key-file" {
	touch key
	for command in 'mr-master /dev/null --listen 127.0.0.1:0 --key key' 'mr-master --key=key --master ./socket' \
		'mr-job --key key submit --master ./socket' 'mr-master --serve --state state --listen ./socket --key key'; do
		fails 2 bash -c "$command"
		contains "$stderr" '--key-file key'
	done
}

@test "a column may have the name of a file" {
	printf 'city\nRome\nOslo\n' >city
	mr-master city --header drop --key city | gives $'Oslo\nRome'
}
