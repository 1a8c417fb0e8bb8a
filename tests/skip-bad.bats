#!/usr/bin/env bats
# --skip-bad finds the records and keys that crash a command.

load common
load faults

PICKY="awk '/X/ { exit 1 } 1'"

@test "a bad record is left out, listed with its file and offset, and warned of" {
	printf '1\nX\n2\n' >i
	run -0 mr-master -q --skip-bad 1 -o o -m "$PICKY" i
	equal "$output" 'mr-master: warning: skipped 1 bad record, listed in o/_SKIPPED'
	equal "$(cat o/part-00000)" $'1\n2'
	equal "$(cat o/_SKIPPED)" $'record\ti\t2\tX'
	nothing_left
}

@test "without -o the list goes to standard error" {
	run -0 --separate-stderr mr-master --skip-bad 1 -m "$PICKY" < <(printf '1\nX\ty\n2\n')
	equal "$output" $'1\n2'
	contains "$stderr" $'\t2\tX\\ty' 'skipped 1 bad record'
}

@test "exactly the bad records go, wherever they are among five" {
	local mask i
	for ((mask = 0; mask < 31; mask += ${SANITIZED:-0} * 6 + 1)); do
		for i in 0 1 2 3 4; do
			if ((mask >> i & 1)); then echo "X$i"; else echo "$i"; fi
		done >in
		mr-master --skip-bad 5 -R 0 -m "$PICKY" in 2>log | cmp - <(grep -v X in)
		equal "$(awk '$1 == "record" { print $3 ":" $4 }' log)" "$(grep -b X in)"
	done
}

@test "offsets are right across files, splits, compression and CRLF" {
	seq 1000 | sed '1s/$/X/; 700s/$/X/' >a
	seq 1000 | sed '1000s/$/X/; s/$/\r/' >b
	seq 1000 | sed '500s/$/X/' | gzip >c.gz
	mr-master --skip-bad 4 -s 1500 -R 0 -o out -m "$PICKY" a b c.gz
	cat out/part-* | cmp - <(zcat -f a b c.gz | tr -d '\r' | grep -v X)
	equal "$(cut -f2- out/_SKIPPED | tr '\t' :)" "$(zgrep -bH X a b c.gz | tr -d '\r')"
}

@test "a mapper that dies of a signal is searched too, and its header is not a suspect" {
	printf 'name\na\nX\nb\n' >in
	mr-master --skip-bad 1 --header repeat -m 'read -r h; while read -r v; do
		[ "$v" != X ] || kill -KILL $$; echo "$h=$v"; done' in 2>/dev/null | gives $'name=a\nname=b'
}

@test "more bad records than allowed fail the job, in one task or over several" {
	printf '1\nX\n2\nX\n3\n' >in
	for records in 2 5; do
		fails 1 mr-master --skip-bad 1 --split-records "$records" -o out -m "$PICKY" in
		contains "$stderr" 'more records are bad than'
	done
	[[ ! -e out ]]
}

@test "the search begins after two failures, so a passing fault loses nothing" {
	seq 9 >in
	run -0 mr-master --skip-bad 1 -o out -m 'cat; ((MR_ATTEMPT >= 2))' in
	equal "$output$(echo out/*)" 'out/_SUCCESS out/part-00000'
	cmp out/part-00000 in
}

@test "with --attempts 1 a failing task is still searched, and a sound one is not" {
	printf '1\n2\n3\n4\nX\n5\n' >in
	mr-master --attempts 1 --skip-bad 1 --split-records 3 -m "$NOTE; $PICKY" in 2>/dev/null | gives "$(seq 5)"
	equal "$(grep map-00000 starts)" map-00000.0
}

@test "the runs of a search leave no side files, counts or messages" {
	printf '1\nX\n2\n3\n' >in
	mr-master -v --skip-bad 1 -o out -m 'echo run >>"$MR_OUTPUT_DIR/side"; echo hello >&2
		echo reporter:counter:g,runs,1 >&2; '"$PICKY" in 2>log
	equal "$(cat out/side) $(grep -cx hello log) $(counter 'g: runs' log)" 'run 1 1'
}

@test "a key that crashes the reducer is left out whole" {
	printf 'a\t1\nb\t1\nb\tX\nc\t1\n' >in
	for option in --quiet --per-key; do
		mr-master --skip-bad 1 "$option" --overwrite -o out -r "$PICKY" in
		equal "$(cat out/part-00000)" $'a\t1\nc\t1'
		equal "$(cat out/_SKIPPED)" $'key\tb\t2'
	done
}

@test "a command that fails on everything fails the job soon, and the data is not blamed" {
	seq 100000 >in
	for option in -m -r; do
		fails 1 mr-master -j 1 --skip-bad 100000 "$option" "$NOTE; exit 1" in
		contains "$stderr" 'the data is not to blame'
		(($(starts | wc -w) <= 30))
	done
	seq 3 >in
	for allowed in 1 100; do
		fails 1 mr-master --skip-bad "$allowed" -m "awk '{ exit 1 }'" in
		contains "$stderr" 'the data is not to blame'
	done
}

@test "a failure that no one record causes skips nothing" {
	seq 20 >in
	fails 1 mr-master --skip-bad 5 -m "awk 'END { exit NR > 10 }'" in
	contains "$stderr" 'exited with status 1'
}

@test "one line in a million costs at most four times the work, and 25 more starts" {
	skip_if_sanitized
	for bad in 1 500001 1000000; do
		seq 1000000 | sed "${bad}s/\$/X/" >in
		rm -f work
		mr-master --skip-bad 1 -R 0 -s none -m "awk '/X/ { exit 1 } 1; END { print NR >>\"work\" }'" in 2>log |
			cmp - <(grep -v X in)
		awk '{ lines += $1 } END { print NR, "starts,", lines, "lines"; exit NR > 26 || lines > 4000000 }' work
	done
}

@test "a reducer that fails on every key is not run for them all" {
	seq 1000 >in
	fails 1 mr-master in --per-key -r 'echo >>starts; exit 3' --skip-bad 1000
	contains "$stderr" 'not to blame'
	(($(wc -l <starts) < 60))
}
