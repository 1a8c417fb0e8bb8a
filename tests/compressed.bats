#!/usr/bin/env bats
# Compressed inputs: every byte is checked, and rows of frames are shared among tasks.

load common
load inputs

# frames COMPRESSOR SIZE FILE: compress so many bytes at a time.
frames() {
	split -b "$2" --filter "$1" "$3"
}

@test "each codec is known by its content, in a file and on standard input" {
	seq 30000 >plain
	for codec in "${CODECS[@]}" bgzip pzstd; do
		$codec -c <plain >packed.txt
		mr-master -R 0 packed.txt | cmp - plain
		mr-master -R 0 < <(cat packed.txt) | cmp - plain
	done
	zstd <plain >named.gz
	mr-master -R 0 named.gz | cmp - plain
}

@test "every member is read" {
	for codec in "${CODECS[@]}"; do
		{ echo a | $codec && $codec </dev/null && echo b | $codec; } >in
		mr-master in | gives $'a\nb'
	done
}

@test "compressed nothing is no lines" {
	for codec in "${CODECS[@]}" bgzip; do $codec </dev/null >"$codec.gz"; done
	mr-master -r 'wc -l' ./*.gz | gives 0
}

@test "a flipped bit fails by name, unless it is in a field that means nothing" {
	seq 300 >plain
	for codec in "${CODECS[@]}" bgzip pzstd; do
		$codec -c <plain >in
		count=$(survivors flip in plain)
		echo "$codec: $count"
		# Such as the time and the system in a gzip header, of which bgzip has two.
		((count <= 26))
	done
}

@test "a file that is cut at any byte fails by name" {
	seq 300 >plain
	for pair in gzip:gz zstd:zst bzip2:bz2 xz:xz lz4:lz4 bgzip:gz pzstd:zst; do
		${pair%:*} -c <plain >"in.${pair#*:}"
		equal "$pair $(survivors cut "in.${pair#*:}" plain)" "$pair 0"
	done
}

@test "a cut within a later member, or damage to its start, fails" {
	for codec in "${CODECS[@]}"; do
		echo a | $codec >first
		echo b | $codec >second
		for size in 1 2 3 7; do
			cat first <(head -c $size second) >in
			refused in
		done
		cat first <(printf X) <(tail -c +2 second) >in
		refused in
	done
}

@test "trailing garbage fails the job, and trailing zeros do not" {
	for codec in "${CODECS[@]}"; do
		{ echo a | $codec && echo garbage; } >in
		fails 1 mr-master in
		contains "${stderr:?}" 'in' garbage
		{ echo a | $codec && head -c 512 /dev/zero; } >in
		records -- in | gives a
	done
	{ echo a | gzip && head -c 512 /dev/zero && echo b | gzip; } >in
	refused in
}

@test "damage on standard input fails the job, with no output" {
	seq 100000 | gzip >whole
	fails 1 mr-master < <(head -c 100000 whole)
	contains "$stderr" 'standard input' 'cut short'
	nothing_left
}

@test "--skip-bad-files leaves out a cut file whole, and none of its neighbours" {
	mkdir in
	seq 3 | gzip >in/a.gz
	seq 100000 400000 | gzip >whole
	head -c 500000 whole >in/b.gz
	seq 4 6 >in/c
	fails 1 mr-master in
	contains "$stderr" in/b.gz 'cut short'
	for options in '-R 1' '-m cat' '-R 0' '-s 1K'; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr mr-master --skip-bad-files 1 --overwrite -o out $options in
		equal "$(cat out/part-*)" "$(seq 6)"
		contains "$(<out/_SKIPPED)" "file${TAB}in/b.gz" 'cut short'
		contains "$stderr" 'skipped 1 damaged file'
	done
}

@test "--skip-bad-files allows so many, in one task or in several" {
	echo a >good
	: >empty.gz
	echo a | gzip | head -c 2 >stump.gz
	for size in 1 1M; do
		fails 1 mr-master -s $size --skip-bad-files 1 stump.gz good empty.gz
		mr-master -s $size --skip-bad-files 2 stump.gz good empty.gz | gives a
	done
}

@test "bgzip and multi-frame zstd files are split across tasks, without a copy" {
	seq 100000 >plain
	bgzip <plain >in.gz
	frames 'zstd -q' 50000 plain >in.zst
	for file in in.gz in.zst; do
		(($(tasks -s 100K $file) >= 3))
		mr-split -s 100K $file | cut -f2 | uniq | gives $file
		mr-master -R 0 -s 100K -m cat $file | cmp - plain
	done
}

@test "frames give the same records wherever they, and the tasks, are cut" {
	{ printf '\xef\xbb\xbfname\r\n' && random_text 1 30 a bc '\n' '\r\n' 'a long word' && printf z; } >plain
	{ tail -n +2 plain && echo; } | sed 's/\r$//' >expected
	for frame in 1 2 3 7 16; do
		frames 'zstd -q' $frame plain >in
		for size in 1 100 200 500; do
			records -s $size --header drop -- in | cmp - expected
		done
		mr-split -s 1 --header drop in | mr-map --header repeat -m 'sed -n 1p' | uniq | gives name
	done
}

@test "damage in any frame of a split file fails the job, as does a missing end block" {
	seq 100000 | bgzip >whole
	cp whole in.gz
	printf XX | dd of=in.gz bs=1 seek=100000 conv=notrunc status=none
	fails 1 mr-master -s 100K in.gz
	contains "$stderr" in.gz damaged
	head -c -28 whole >in.gz
	fails 1 mr-master -s 100K in.gz
	contains "$stderr" in.gz 'cut short'
}

@test "one large gzip file is mapped by many tasks" {
	seq 700000 >plain
	gzip -1 <plain >in.gz
	(($(mr-master -R 0 -m 'wc -l' in.gz | wc -l) >= 3))
	mr-master -R 0 -m cat in.gz | cmp - plain
}

@test "--raw unpacks nothing" {
	echo a | gzip >in.gz
	mr-master -R 0 --raw in.gz | cmp - <(cat in.gz && echo)
}

@test "no outside program decodes, and a task that decodes nothing loads no decoder" {
	skip_if_sanitized
	echo a >plain
	for codec in "${CODECS[@]}"; do $codec <plain >"in.$codec"; done
	tar cf in.tar plain
	strace -fo trace -e trace=execve mr-master -a count in.* | gives "a${TAB}6"
	equal "$(grep 'execve(' trace | grep -cv 'execve("[^"]*/mr-[a-z]*"')" 0

	strace -fo trace -e trace=openat mr-master -m cat plain >out
	equal "$(grep -cE 'codecs.so|archives.so|lib(zstd|isal|lzma|bz2|lz4|archive)' trace)" 0
	strace -fo trace -e trace=openat mr-master in.gzip >out
	grep -q libisal trace
	equal "$(grep -c libarchive trace)" 0
}
