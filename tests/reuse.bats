#!/usr/bin/env bats
# --reuse keeps map output between runs.

load common
load faults

days() {
	mkdir logs
	for day in $(seq 10 2 $((8 + 2 * $1))); do printf 'k\t%s\nk%s\t1\n' "$day" "$day" >"logs/$day"; done
	echo 'echo "${MR_INPUT_FILE#*/}" >>starts; cat' >mapper
}

job() {
	mr-master --per-file -m 'sh mapper' --reuse cache "$@" logs
}

# maps FILES ARGUMENT...: the job maps only those, and gives what it does with an empty directory.
maps() {
	rm -f starts
	job "${@:2}" >got
	equal "$(starts)" "$1"
	job "${@:2}" --reuse empty | cmp - got
	rm -r empty
}

entries() {
	find cache -mindepth 1 -maxdepth 1 -type d | wc -l
}

@test "of thirty files and one more, anywhere in the order, only that one is mapped" {
	days 30
	job -R 3 >/dev/null
	for day in 09 41 99; do
		printf 'k\t%s\n' "$day" >"logs/$day"
		maps "$day" -R 3
	done
	equal "$(grep -P '^k\t' got | cut -f2)" "$(ls logs)"
	nothing_left
}

@test "a changed, a grown and a replaced file are noticed, and what is unused is dropped" {
	days 5
	job >/dev/null
	touch -r logs/10 times
	printf 'k\t11\nk11\t1\n' >logs/10
	touch -r times logs/10
	echo more >>logs/12
	echo other >new
	mv new logs/14
	rm logs/16
	maps '10 12 14'
	equal "$(entries)" 4
}

@test "a changed script or key maps everything again, and a changed reducer nothing" {
	days 2
	job >/dev/null
	maps '' -r 'wc -l' -j 1 -S 64M
	echo 'echo extra' >>mapper
	maps '10 12'
	maps '10 12' -k2,2
	maps '10 12' -k2,2 -R 2
	equal "$(entries)" 2
}

@test "a large file is cut the same whatever comes with it" {
	days 1
	seq 3000 >logs/big
	job -s 5K >/dev/null
	seq 2000 >logs/0
	maps '0 0' -s 5K
}

@test "a damaged entry is mapped again" {
	days 1
	for harm in output:rm 'output:truncate -s 0' output:flip record:rm record:flip; do
		job >/dev/null
		${harm#*:} cache/*/"${harm%:*}"
		maps 10
	done
}

@test "a failed run keeps the maps that it finished, and drops nothing" {
	days 2
	job >/dev/null
	mv logs/10 aside
	echo new >logs/14
	fails 1 job -r false
	equal "$(entries)" 3
	maps ''
}

@test "parts, side files, skipped records and counters come back from the directory" {
	days 2
	echo X >>logs/12
	echo 'touch "$MR_OUTPUT_DIR/side-${MR_INPUT_FILE#*/}"; echo reporter:counter:g,n,1 >&2; awk "/X/ { exit 1 } 1"' >>mapper
	sed -i 's/; cat$//' mapper
	for reducers in 0 2; do
		job -R "$reducers" --skip-bad 1 -o first
		rm starts
		job -R "$reducers" --skip-bad 1 -o second -v 2>log
		equal "$(starts)$(counter 'g: n' log)" 2
		[[ -e second/side-12 && -s second/_SKIPPED ]]
		diff -r first second
		rm -r first second
	done
}

@test "side files that are named for their task are made again when its number changes" {
	days 2
	echo 'echo "$MR_INPUT_FILE" >"$MR_OUTPUT_DIR/$MR_TASK"' >>mapper
	job -o first
	echo new >logs/11
	rm starts
	job -o second
	equal "$(starts) / $(cat second/map-* | xargs)" '11 12 / logs/10 logs/11 logs/12'
}

@test "a file given twice counts twice" {
	days 1
	for _ in first second; do
		job -j 2 -a count logs | xargs | gives 'k 2 k10 2'
	done
	equal "$(entries)" 1
}

@test "two runs cannot share the directory at once, and a killed one leaves nothing in it for long" {
	days 1
	launch --reuse cache -m "$NOTE; $WAIT" logs
	await has_started map-00000.0
	fails 75 job
	kill -KILL "$master"
	ends_with 137
	await no_job_processes
	maps 10
	equal "$(entries)" 1
	nothing_left
}

@test "a version 1 directory opens, the user's files in it stay, and another version is refused" {
	days 1
	cp -r --no-preserve=mode "$ROOT/tests/samples/reuse" cache
	mr-cat cache/*/output | gives $'a\t1\nb\t2'
	echo mine >cache/notes
	maps 10
	equal "$(entries) $(cat cache/notes)" '1 mine'
	printf 'mr-reuse\t2\n' >cache/format
	fails 1 job
	contains "$stderr" 'version 1'
}

@test "a variable that the mapper names is a part of what must be unchanged" {
	printf 'a\nb\n' >in
	for word in a b; do
		WORD=$word mr-master in --reuse cache -m 'grep "$WORD"' | gives "$word"
	done
}
