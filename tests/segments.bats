#!/usr/bin/env bats

load common

# flip FILE OFFSET: print the file with one bit changed.
flip() {
	head -c "$2" "$1"
	printf %b "\\$(printf %03o $(($(od -An -tu1 -j "$2" -N1 "$1") ^ 16)))"
	tail -c "+$(($2 + 2))" "$1"
}

# refused COMMAND...: it fails, and names the segment.
refused() {
	"$@" >/dev/null 2>message && return 1
	grep -qE '(bad.seg|standard input): .*segment' message
}

@test "a change to any byte of a segment is refused by name" {
	printf 'b\t1\na\t2\n' | mr-spill -o good.seg
	for ((offset = 0; offset < $(stat -c %s good.seg); offset += ${SANITIZED:-0} * 6 + 1)); do
		flip good.seg "$offset" >bad.seg
		refused mr-reduce bad.seg
		refused mr-merge < <(cat bad.seg)
	done
}

@test "a segment that is cut anywhere, or has more after it, is refused" {
	printf 'b\t1\na\t2\n' | mr-spill -o good.seg
	for ((size = 0; size < $(stat -c %s good.seg); size += ${SANITIZED:-0} * 6 + 1)); do
		head -c "$size" good.seg >bad.seg
		refused mr-cat --check bad.seg
		refused mr-reduce < <(cat bad.seg)
	done
	cat good.seg good.seg >bad.seg
	refused mr-reduce bad.seg
	refused mr-reduce < <(cat bad.seg)
}

@test "damage in a compressed block is refused, and no reducer sees the end of its input" {
	seq 100000 | mr-spill --compress-segments -o good.seg
	(($(stat -c %s good.seg) < 500000))
	flip good.seg 60000 >bad.seg
	refused mr-reduce -r 'cat; touch finished' bad.seg
	[[ ! -e finished ]]
	# Nor does any member of its pipeline, however long the kills take to come.
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 run -1 strace -o /dev/null -e inject=kill:delay_enter=50ms \
		mr-reduce -r 'cat | { cat >/dev/null; touch finished; }' bad.seg
	[[ ! -e finished ]]
}

@test "mr-cat --check names every damaged segment, and is silent on sound ones" {
	seq 10 | mr-spill -o good.seg
	flip good.seg 200 >1.seg
	seq 10 >2.seg
	mr-cat --check good.seg 2>&1 | gives ''
	fails 1 mr-cat --check 1.seg good.seg 2.seg
	contains "$stderr" '1.seg: damaged segment at byte' '2.seg: not a segment'
	[[ $stderr != *good.seg* ]]
}

@test "unlike segments, and later versions, are refused by name" {
	seq 10 | mr-spill -o 1.seg
	seq 10 | mr-spill -k 1,1n -o 2.seg
	fails 1 mr-merge 1.seg 2.seg -o 3.seg
	contains "$stderr" '2.seg: its keys' 1.seg
	{ head -c 7 1.seg && printf '\3' && tail -c +9 1.seg; } >2.seg
	fails 1 mr-reduce 2.seg
	contains "$stderr" '2.seg: a segment of version 3'
	equal "$(echo *)" '1.seg 2.seg'
}

@test "mr-cat --index shows the order and the partitions" {
	printf '0\tb\n2\ta\n2\tc\n' | mr-spill -R 3 --partitioner field -o 1.seg
	run -0 mr-cat --index 1.seg
	contains "$output" $'partitioner\tfield\tpartitions\t3' $'partition\t0\trecords\t1\tbytes\t2' \
		$'partition\t2\trecords\t2\tbytes\t4'
}

@test "a partition is found in a file, in a pipe, and after a merge" {
	seq 50000 >in
	for partitioner in hash range; do
		mr-spill -R 3 --partitioner "$partitioner" -o 1.seg <in
		for p in 0 1 2; do
			mr-reduce -p "$p" 1.seg >"part-$p"
			(($(wc -l <"part-$p") > 12000))
			mr-reduce -p "$p" < <(cat 1.seg) | cmp - "part-$p"
			mr-merge -p "$p" 1.seg | mr-reduce -p "$p" | cmp - "part-$p"
			mr-merge 1.seg | mr-cat -p "$p" | cmp - "part-$p"
		done
		sort -m part-* | cmp - <(sort in)
	done
	fails 2 mr-reduce 1.seg
	contains "$stderr" '3 partitions' -p
	fails 2 mr-reduce -p 3 1.seg
	contains "$stderr" 'no partition 3'
}

@test "version 1 segments open, and merge with new ones" {
	local samples=$ROOT/tests/samples/segments-1
	mr-cat "$samples/lines.seg" | gives "$(sort -s -t "$TAB" -k1,1 "$samples/input")"
	mr-cat "$samples/totals.seg" | gives $'ant\t3\t4.5\t2\nbee\t1\t-2\t1'
	keys=('-k1,1fr' '-k2,2n' '-k2,2g' '-k2,2h' '-k3V')
	mr-spill "${keys[@]}" -R 2 -o new.seg <"$samples/input"
	expected=$(mr-merge new.seg new.seg | mr-cat)
	mr-merge "$samples/keys.seg" new.seg | mr-cat | gives "$expected"
	expected=$(mr-cat --index new.seg | tail -n +2)
	mr-cat --index "$samples/keys.seg" | tail -n +2 | gives "$expected"
}

@test "the hash partitioner never changes" {
	printf '%s\n' a b c d e f g h '' | mr-master -R 4 -o out
	equal "$(for part in out/part-*; do paste -sd, "$part"; done | xargs)" ',f b,d,h c,g a,e'
	printf '%s\tx\n' a b c d e f g h '' | mr-master -R 4 -k1,1 -k2,2r -o wide
	diff <(cut -f1 wide/part-*) <(cat out/part-*)
}
