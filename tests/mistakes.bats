#!/usr/bin/env bats
# The usual mistakes get a message that says what to do.
# shellcheck disable=SC2154

load common

@test "a misspelt option is answered with the nearest" {
	fails 2 mr-master --reduser=cat
	contains "$stderr" 'did you mean --reduce?'
	fails 2 mr-master --zzzzzz
	contains "$stderr" '--help-all lists them'
}

@test "Hadoop's -output is not taken for -o utput" {
	fails 2 mr-master -output out <<<line
	contains "$stderr" mr-streaming
	equal "$(ls)" ''
}

@test "--serve is an option like any other: it can be cut short, and a value is not taken for it" {
	fails 2 mr-master --serv
	contains "$stderr" 'needs --state'
	mr-master --name --serve <<<line | gives line
}

@test "a script that cannot be run" {
	printf '#!/bin/sh\ncat\n' >plain.sh
	printf '#!/usr/bin/env sh\r\ncat\r\n' >crlf.sh
	chmod +x crlf.sh
	fails 1 mr-master -r 'cat | ./plain.sh' <<<line
	contains "$stderr" 'make ./plain.sh executable'
	fails 1 mr-master -m ./crlf.sh <<<line
	contains "$stderr" './crlf.sh has CRLF line ends'
	fails 1 mr-master -m plain.sh <<<line
	contains "$stderr" 'write ./plain.sh'
}

@test "a comma file without -t" {
	echo a,1 >sales.csv
	fails 1 mr-master -k2,2n sales.csv
	contains "$stderr" 'add --format csv'
	mr-master -t, -k2,2n sales.csv 2>&1 | gives a,1
}

@test "a file of tabs with -t," {
	printf 'a\t1\n' >in
	mr-master -t, -a count in 2>said | gives $'a\t1,1'
	contains "$(<said)" 'warning: the fields of in' 'has tabs'
	printf 'a\tb,1\n' >in
	mr-master -t, -a count in 2>&1 | gives $'a\tb,1'
}

@test "a key that ends before it starts" {
	for key in 2,1 1.3,1.2; do
		fails 2 mr-master -k $key -a count <<<$'abc\t1'
		contains "$stderr" 'ends before it starts'
	done
	mr-master -k1.2,1.2 -a count <<<abc | gives $'b\t1'
}

@test "an error page under the name of a compressed file" {
	for name in h.gz h.tar h.zip; do
		echo '<html>404</html>' >$name
		fails 1 mr-master $name
		contains "$stderr" $name '<html>404' --raw
		mr-master --raw $name | cmp - $name
	done
}

@test "a pattern in a command that runs among shipped files" {
	mkdir d
	echo a | tee x >d/a
	fails 1 mr-master --file x --attempts 1 -m 'cat d/*' x
	contains "$stderr" 'add --file d'
	fails 1 mr-master --file x --attempts 1 -m 'cat ?/*' x
	contains "$stderr" 'add --file d'
	fails 1 mr-master --file x --private-directory --attempts 1 -m 'cat ?/*' x
	contains "$stderr" 'give --file for what ?/* should match'
	mr-master --file x --file d -m 'cat d/*' x | gives a
}

@test "a full scratch disk" {
	unshare --mount true 2>/dev/null || skip 'needs the privilege to make namespaces'
	seq 300000 >in
	fails 1 unshare --mount sh -c "mount -t tmpfs -o size=256k tmpfs $TMPDIR && mr-master -s 1M in"
	contains "$stderr" 'No space left' '-T moves scratch files'
}
