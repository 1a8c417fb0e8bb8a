#!/usr/bin/env bats
# The limits on line length, nesting and decoders' windows; and very many files.

load common
load inputs

# letters SIZE
letters() {
	head -c "$1" /dev/zero | tr '\0' x
}

@test "a line of 64 MiB works by default" {
	(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) > 3000000)) || skip 'needs 3 GB of memory'
	{ echo z && letters 64M && printf '\na\n'; } >in
	{ echo a && letters 64M && printf '\nz\n'; } >expected
	mr-master in | cmp - expected
	mr-master -m cat -r cat < <(cat in) | cmp - expected
}

@test "a line past the limit is refused with its file and offset, never cut" {
	{ printf 'a\nb\n' && letters 20M && printf '\nc\n'; } >in
	gzip -1 <in >in.gz
	for file in in in.gz; do
		for options in '-R 1' '-m cat' '-s none' '--format csv'; do
			# shellcheck disable=SC2086
			fails 1 mr-master -S 32M $options $file
			contains "${stderr:?}" "$file, line 3, offset 4" --memory
		done
	done
	nothing_left
}

@test "an endless line on a pipe is refused" {
	fails 1 mr-master -S 32M < <(echo a && tr '\0' x </dev/zero)
	contains "$stderr" 'standard input, line 2, offset 2' --memory
	fails 1 mr-master -S 32M --format csv < <(printf 'a\n"' && yes)
	contains "$stderr" 'standard input, line 2, offset 2'
	nothing_left
}

@test "wrappings may be nested 8 deep, and no deeper" {
	echo a >in0
	for i in {1..9}; do
		if ((i % 3 == 0)); then tar c in$((i - 1)); else gzip <in$((i - 1)); fi >"in$i"
	done
	mr-master in8 | gives a
	fails 1 mr-master in9
	contains "$stderr" in9 'more than 8 deep'
}

@test "a large zstd window is read if memory allows, and otherwise refused" {
	seq 1000 | zstd --long=28 >in.zst
	mr-master -S 2G -r 'wc -l' in.zst | gives 1000
	fails 1 mr-master -S 32M in.zst
	contains "$stderr" in.zst --memory
}

@test "xz at its usual level is read in the least memory" {
	seq 200000 >plain
	xz --lzma2=preset=0,dict=8M <plain >in.xz
	mr-master -S 32M -R 0 -s 10K in.xz | cmp - plain
}

@test "many files are read in order, in the least memory and with few descriptors" {
	mkdir in
	seq 20000 >plain
	# Long names make their list larger than the memory for it.
	split -l 1 -a 5 -d --additional-suffix "$(letters 150)" plain in/
	ulimit -n 64
	mr-master -S 32M -R 0 in | cmp - plain
	find in -type f | mr-master -S 32M --files-from - -m cat -r 'wc -l' | gives 20000
}
