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

@test "a version 1 directory opens, but is not trusted, and a later version is refused" {
	days 1
	cp -r --no-preserve=mode "$ROOT/tests/samples/reuse" cache
	mr-cat cache/*/output | gives $'a\t1\nb\t2'
	maps 10 2>log
	contains "$(cat log)" 'ran 1 task: an earlier release of mr did the work'
	equal "$(entries)" 1
	maps ''
	printf 'mr-reuse\t3\n' >cache/format
	fails 1 job
	contains "$stderr" 'version 1 or 2'
}

@test "a version 2 directory opens" {
	days 1
	cp -r --no-preserve=mode "$ROOT/tests/samples/reuse-2" cache
	mr-cat cache/*/output | gives $'a\t1\nb\t2'
	maps 10 2>log
	contains "$(cat log)" 'ran 1 task: the options, the directory'
	equal "$(entries)" 1
}

@test "the user's files in the directory stay, whatever their names" {
	days 1
	job >/dev/null
	mkdir cache/0123456789abcdef cache/unfinished-drafts
	local names=(notes unfinished-thesis.txt fedcba9876543210 0123456789abcdef/record unfinished-drafts/1)
	for name in "${names[@]}"; do echo mine >"cache/$name"; done
	maps ''
	(cd cache && cat "${names[@]}") | xargs | gives 'mine mine mine mine mine'
}

rotated() {
	rm -f starts
	mr-master -m 'echo map >>starts; cat' --reuse cache logs 2>log | cmp - <(cat logs/* | sort -s -t "$TAB" -k1,1)
}

@test "logs that were only renamed are not mapped again" {
	mkdir logs
	seq 50000 >logs/log.1
	seq 7 >logs/log
	rotated
	for night in 2 3; do
		for ((n = night - 1; n > 0; n--)); do mv "logs/log.$n" "logs/log.$((n + 1))"; done
		mv logs/log logs/log.1
		seq "${night}000" >logs/log
		rotated
		equal "$(starts)" map
		contains "$(cat log)" "took over $night of $((night + 1)) map tasks" 'ran 1 task: new or changed input'
	done
}

@test "a renamed file is mapped again if it was also edited in secret, or if its mapper sees its name" {
	mkdir logs
	seq 50000 >logs/a
	rotated
	printf X | dd of=logs/a bs=1 seek=100001 conv=notrunc status=none
	touch -d 2020-01-01 logs/a
	rotated
	printf Y | dd of=logs/a bs=1 seek=100001 conv=notrunc status=none
	touch -d 2020-01-01 logs/a
	mv logs/a logs/b
	rotated
	equal "$(starts)" map
	for name in c d; do
		mv logs/? "logs/$name"
		mr-master -q --per-file -m 'echo "$MR_INPUT_FILE"' --reuse cache logs | gives "logs/$name"
	done
}
