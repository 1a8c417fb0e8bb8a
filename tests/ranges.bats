#!/usr/bin/env bats
# --partitioner range: the parts are even, and depend on the lines alone.
# shellcheck disable=SC2086

load common

# ranges N OPTION...: sort the file in into N parts in out.
ranges() {
	rm -rf out
	mr-master in -o out --partitioner range -R "$@"
}

# at_most N: no part has more lines.
at_most() {
	local largest
	largest=$(wc -l out/part-* | awk '$2 != "total" && $1 > most { most = $1 } END { print most }')
	((largest <= $1)) || equal "$largest" "at most $1"
}

# same_with 'N OPTION...' 'MORE OPTIONS'...: each of those gives the parts that are in out.
same_with() {
	local more
	rm -rf first && mv out first
	for more in "${@:2}"; do
		ranges $1 $more
		diff -r first out
	done
}

# 100 lines, 9,000 times each, among 100,000 others.
repeated_lines() {
	awk 'BEGIN { for (i = 0; i < 1000000; i++) print i % 10 ? 50000 + int(i / 10) % 100 "x" : i / 10 }'
}

@test "a thousand ranges are even, however the input is ordered and cut" {
	seq 300000 >in
	ranges 1000
	at_most 300
	cat out/part-* | cmp - <(sort in)
	same_with 1000 '-m cat -s 200K -j 3 -S 40M --sort-buffer 50K --merge-factor 3'
	for key in 1,1n 1,1nr; do
		ranges 100 -k "$key" -s 100K
		at_most 3000
		cat out/part-* | cmp - <(sort -k "$key" in)
	done
}

@test "tasks of unequal size, each with keys of its own, give even ranges" {
	mkdir in
	for size in 3 90000 20 700 9277; do seq -f "$size %06g" "$size" >"in/$size"; done
	ranges 8 -m cat --split-records 50000 -r cat
	at_most 12500
}

@test "repeated lines count each time" {
	repeated_lines >in
	ranges 4
	at_most 260000
	cat out/part-* | cmp - <(sort in)
	same_with 4 '-s 100K -j 3' '-m cat -s 1M --sort-buffer 20K'
	ranges 200
	at_most 11700
	same_with 200 '-s 300K --merge-factor 4'
}

@test "a key that is larger than a part has one to itself" {
	seq 100000 | awk '{ print ($1 % 2 ? $1 : 4) "\t" $1 }' >in
	for keys in '' '-k1,1 -k2,2nr'; do
		ranges 10 $keys
		at_most 50000
		same_with "10 $keys" '-s 30K'
	done
}

@test "keys that share a long prefix are told apart" {
	local prefix
	for size in 128 1500; do
		printf -v prefix "%0${size}d" 0
		seq 6000 | sed "s/^/$prefix/" >in
		ranges 4
		at_most 1500
		cat out/part-* | cmp - <(sort in)
		same_with 4 '-s 100K' '-j 1 -S 32M -r cat'
	done
	seq 20000 | sed "s/^/${prefix::300}/" >in
	for options in '-a count' '-c cat'; do
		ranges 4 $options
		at_most 6500
		same_with "4 $options" '-s 200K -S 32M'
	done
}

@test "more index entries than a reducer keeps still give exact cuts" {
	seq 30000 | awk '{ printf "%01000d\n", $1 * 7919 % 30011 }' >in
	ranges 6 -s 2M
	at_most 5000
	cat out/part-* | cmp - <(sort in)
}

@test "totals are shared by their keys" {
	repeated_lines >in
	ranges 4 -a count
	at_most 32500
	ranges 500 -a count
	at_most 260
	cat out/part-* | cmp - <(mr-master in -a count)
	same_with '500 -a count' '-s 400K --sort-buffer 100K --merge-factor 5'
	seq 60000 | awk '{ print $1 % 20000 "\t" $1 % 3 "\t" $1 % 7 }' >in
	ranges 40 -k1,1nr -k2,2 -a count,distinct:3
	at_most 1950
	same_with '40 -k1,1nr -k2,2 -a count,distinct:3' '-s 50K'
}

@test "no kind of key is split between parts by the keys that follow it" {
	awkward-lines 3 6000 , >in
	for key in 1,1 1,1r 1,1n 1,1nr 1,1g 1,1gr 1,1h 1,1V 1,1Vr; do
		ranges 12 --raw -t , -k "$key" -k 2,2 -s 20K
		cat out/part-* | cmp - <(sort -s -t , -k "$key" -k 2,2 in)
		mr-master in --raw -t , -k "$key" -a count | wc -l >keys
		for part in out/part-*; do mr-spill -t , -k "$key" -a count <"$part" | mr-reduce; done | wc -l | cmp - keys
	done
	seq 3000 | awk '{ print $1 % 7 "," $1 % 5 "," $1 }' >in
	ranges 35 --format csv -k1,2 -k3,3n
	at_most 86
	cut -d, -f1,2 out/part-00034 | uniq | gives 6,4
}

@test "a merge of one range keeps all its lines, also with that range of other data" {
	for options in '' '-a count'; do
		seq 9000 | mr-spill -R 3 --partitioner range $options -o a.seg
		seq -f x%g 9000 | mr-spill -R 3 --partitioner range $options -o b.seg
		mr-merge -p 1 a.seg -o a1.seg
		mr-merge -p 1 b.seg -o b1.seg
		mr-merge a1.seg b1.seg | mr-reduce -p 1 | cmp - <(mr-reduce -p 1 a.seg && mr-reduce -p 1 b.seg)
		mr-reduce -p 0 a1.seg | gives ''
		mr-reduce -p 2 a1.seg | gives ''
	done
}

@test "ranges of either version are cut as they were, and merge" {
	local p old=$ROOT/tests/samples/segments-1/ranges.seg new=$ROOT/tests/samples/segments-2/ranges.seg
	for p in 0 1 2; do mr-reduce -p $p "$old" | wc -l; done | xargs | gives '3 3 33'
	for p in 0 1 2; do mr-reduce -p $p "$new" | wc -l; done | xargs | gives '8 31 0'
	for p in 0 1 2; do mr-reduce -p $p "$old" "$new"; done | cmp - <(mr-cat "$old" "$new" | sort)
	mr-merge "$old" "$new" "$old" -o all.seg
	for p in 0 1 2; do mr-reduce -p $p all.seg | wc -l; done | xargs | gives '24 93 0'
}
