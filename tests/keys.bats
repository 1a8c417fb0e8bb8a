#!/usr/bin/env bats
# Keys whose field no line has, and records longer than the sort buffer.
# shellcheck disable=SC2016,SC2086

load common

# refused FIELD COMMAND...
refused() {
	fails 1 "${@:2}"
	contains "${stderr:?}" 'no line' "has field $1" 'see -t'
}

@test "a key's field that no line has is an error, however the job is cut" {
	seq 2000 | sed 's/^/name /' >in
	for options in '' '-s 1K -j 3' '-a count' '-m cat -R 3' '-c cat -s 4K' '-R 4 --partitioner range'; do
		refused 2 mr-master in -k2,2n $options
		refused 2 mr-master in -k1,1 -k2 $options -o out
		[[ ! -e out ]]
	done
	refused 2 mr-master in -k2,2 -r 'touch ran; cat'
	[[ ! -e ran ]]
	refused 3 mr-master -k2,2 -R 2 --partitioner field <<<$'1\ta'
	mr-master in -t ' ' -k2,2nr -r 'head -1' | gives 'name 2000'
	nothing_left
}

@test "one line with the field is enough, in whichever task it is, and so is no line at all" {
	{ seq 2000 && printf 'x\ty\n' && seq 2000; } >in
	for options in '' '-s 1K -j 3' '-s 1K -m cat'; do
		mr-master in -k2,2 $options | cmp - <(sort -s -t "$TAB" -k2,2 in)
	done
	mr-master in -m 'sed d' -k5,5 | gives ''
	mr-master -k1,3 <<<$'b\na' | gives $'a\nb'
}

@test "work that is taken over counts for the key's field, and against it" {
	mkdir logs
	printf 'a\tz\n' >logs/long
	mr-master logs -k2,2 --reuse cache | gives $'a\tz'
	echo b >logs/short
	mr-master logs -k2,2 --reuse cache | gives $'b\na\tz'
	rm logs/long
	refused 2 mr-master logs -k2,2 --reuse cache
	for _ in 1 2; do refused 2 mr-master logs -k2,2 --resume -o out; done
}

@test "mr-spill by hand refuses a key's field that no line has" {
	refused 2 mr-spill -k2,2n -o out.seg <<<$'b 2\na 10'
	[[ ! -e out.seg ]]
	mr-spill -k2,2 <<<$'a\t1\nb' | mr-cat | gives $'b\na\t1'
}

@test "--output-by-key refuses a key's field that no line of the output has" {
	printf 'a\t1\nb\t2\n' >in
	refused 3 mr-master in -k3,3 -R 0 -s 4 --output-by-key -o out
	refused 2 mr-master in -k2,2 -R 2 -r 'cut -f1' --output-by-key -o out
	refused 2 mr-master --format csv -k2,2 -R 0 --output-by-key -o out <<<$'"a,\nb"'
	refused 3 mr-map -k3,3 --output-by-key < <(mr-split in)
	[[ ! -e out ]]
	echo c >>in
	mr-master in -k2,2 -R 0 -s 4 --output-by-key -o out
	cat out/% out/2 | gives $'c\nb\t2'
}

@test "an aggregate's field that a line lacks is an error that names -t" {
	for kind in sum mean min max first last distinct; do
		fails 1 mr-master -a "$kind:2" <<<'a 1'
		contains "$stderr" 'no field 2' 'see -t'
	done
}

@test "a record may be longer than --sort-buffer" {
	{ seq 9000 && printf '5%0100000d\n' 0 && seq 9000; } >in
	for options in '' '-k1,1r' '-c cat' '-m cat -R 2 --partitioner range'; do
		mr-master in $options >expected
		mr-master in $options --sort-buffer 64K -S 4G | cmp - expected
	done
	mr-master in -a count,first:1 --sort-buffer 4K | cmp - <(mr-master in -a count,first:1)
	mr-spill -v --sort-buffer 64K -o in.seg <in 2>counters
	(($(counter spills counters) > 10))
	mr-merge -c cat --sort-buffer 64K in.seg | mr-cat | cmp - <(sort in)
}
