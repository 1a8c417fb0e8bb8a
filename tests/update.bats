#!/usr/bin/env bats
# --update does nothing while an output is current.

load common
load faults

job() {
	mr-master --update -o out -m 'echo map >>starts; sh mapper' "$@" 2>log
}

prepare() {
	mkdir logs
	seq 3 >logs/a
	echo cat >mapper
	job logs
	rm starts
}

is_current() {
	job "$@"
	equal "$(starts)$(cat log)" 'mr-master: out is up to date'
}

# is_remade REASON RESULT ARGUMENT...
is_remade() {
	job "${@:3}"
	contains "$(cat log)" "out is made again: " "$1"
	equal "$(cat out/* | xargs)" "$2"
	rm -f starts
	is_current "${@:3}"
}

@test "a current output is left alone, whatever the resources" {
	prepare
	local before
	before=$(stat -c '%i %Z' out out/*)
	is_current logs -j 1 -S 64M
	equal "$(stat -c '%i %Z' out out/*)" "$before"
	nothing_left
}

@test "a new, changed, renamed or removed input makes it again" {
	prepare
	echo 4 >logs/b
	is_remade 'the input has changed' '1 2 3 4' logs
	touch -r logs/b times
	echo 5 >logs/b
	touch -r times logs/b
	is_remade 'the input has changed' '1 2 3 5' logs
	mv logs/b logs/c
	is_remade 'the input has changed' '1 2 3 5' logs
	rm logs/c
	is_remade 'the input has changed' '1 2 3' logs
}

@test "so does an option, a script, a variable, or a change to the output" {
	prepare
	is_remade 'the options' '3 2 1' logs -k1,1r
	is_remade 'the options' '1 2 3' logs -R 0
	is_remade 'the options' '1 2 3' logs -R 0 --split-records 1
	echo 'wc -l' >reducer
	is_remade 'the options' 3 logs -r 'sh reducer'
	echo 'head -1' >reducer
	is_remade 'reducer has changed' 1 logs -r 'sh reducer'
	echo 'echo "$DAY"' >mapper
	DAY=1 is_remade 'the options' 1 logs
	DAY=2 is_remade 'the variable DAY' 2 logs
	echo more >>out/part-00000
	DAY=2 is_remade 'its files have been changed' 2 logs
	rm out/part-00000
	DAY=2 is_remade 'its files have been changed' 2 logs
	truncate -s -1 out/.mr-update
	DAY=2 is_remade 'made without --update' 2 logs
}

@test "an output from a pipe, or with something left out, is never current" {
	echo cat >mapper
	for word in a a b; do
		echo "$word" | job
		equal "$(starts) $(cat out/part-00000)" "map $word"
	done
	echo x >in
	for _ in first second; do
		echo in | job --files-from -
		equal "$(starts) $(cat out/part-00000)" 'map x'
	done
	printf 'a\t1\nb\tx\n' >in
	for _ in first second; do mr-master --update -o sums in -a sum:2 --skip-bad 1 2>log; done
	contains "$(cat log)" 'made again'
}

@test "standard input that is a file, and a list of files, are compared like any" {
	prepare
	echo logs/a >list
	job --files-from list
	rm -f starts
	is_current --files-from list
	job <logs/a
	rm starts
	is_current <logs/a
	job <list
	equal "$(cat out/part-00000)" logs/a
}

@test "a script of several jobs, run again after its third has failed, does only that" {
	seq 3 >in
	for step in 1 2 3; do
		printf 'import json, sys\nopen("starts", "a").write("%s\\n")\nprint(sys.stdin.read(), end="")\n' "$step" >"step$step.py"
	done
	echo 'sys.exit(1)' >>step3.py
	echo 'set -e
		mr-master --update in -o one -m "python3 step1.py"
		mr-master --update one -o two -r "python3 step2.py"
		mr-master --update two -o three -m "python3 step3.py" --attempts 1' >steps
	run -1 bash steps
	equal "$(starts)" '1 2 3'
	sed -i '$d' step3.py
	bash steps
	equal "$(starts) / $(cat three/* | xargs)" '3 / 1 2 3'
	bash steps
	equal "$(starts)" ''
}

@test "outputs that a Python script reads from beside it do count" {
	echo 'import glob; print(*[open(f).read() for f in sorted(glob.glob("day*/part-*"))], sep="", end="")' >all.py
	echo a >in
	mr-master --update in -o out -m 'python3 all.py'
	for day in 1 2; do
		mr-master -o "day$day" <<<"$day"
		mr-master --update in -o out -m 'python3 all.py'
		equal "$(cat out/part-00000)" "$(seq "$day")"
	done
	echo 'import pathlib; print(len(list(pathlib.Path(__file__).resolve().parent.glob("week*/part-*"))))' >count.py
	for weeks in 0 1; do
		mr-master --update in -o out -m 'python3 count.py'
		equal "$(cat out/part-00000)" "$weeks"
		mr-master -o "week$weeks" in
	done
}

@test "it goes on after a failure, keeps the old output until then, and replaces only a job's" {
	prepare
	echo 4 >>logs/a
	run -1 job logs -r '[ -e go ] && cat'
	equal "$(starts) $(cat out/* | xargs)" 'map 1 2 3'
	touch go
	job logs -r '[ -e go ] && cat'
	equal "$(starts)$(cat out/* | xargs)" '1 2 3 4'
	fails 1 mr-master --update -o logs mapper
	contains "$stderr" 'has no _SUCCESS'
	fails 2 mr-master --update logs
}

@test "a record of version 1 is read" {
	prepare
	cp "$ROOT/tests/samples/update-1" out/.mr-update
	is_remade 'the options' '1 2 3' logs
}
