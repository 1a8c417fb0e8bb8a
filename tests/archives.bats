#!/usr/bin/env bats
# tar and zip: each member is a file.

load common
load inputs

make_members() {
	mkdir -p d/sub
	printf 'head\na' >d/1
	printf '\xef\xbb\xbfhead\r\nb\r\n' >d/sub/2
	printf 'head\nc\n' | gzip >d/sub/é.gz
	: >d/empty
	echo hidden >d/.hidden
	MEMBERS=(d/1 d/empty d/.hidden d/sub/2 d/sub/é.gz)
}

@test "each member of a tar file is read as a file, in any codec, on standard input too" {
	make_members
	for codec in cat "${CODECS[@]}"; do
		tar c "${MEMBERS[@]}" | $codec >in
		mr-master --header drop in | gives $'a\nb\nc'
		records --header drop -- - < <(cat in) | gives $'a\nb\nc'
	done
	for format in v7 ustar pax oldgnu; do
		tar c --format $format d >in
		mr-master --header drop in | gives $'a\nb\nc'
	done
}

@test "each member of a zip file is read as a file, on standard input too" {
	make_members
	zip -qr deflated.zip d
	zip -qr0 stored.zip d
	zip -qr -fz large.zip d
	zip -qr - d | cat >streamed.zip
	for file in *.zip; do
		mr-master --header drop "$file" | gives $'a\nb\nc'
		records --header drop -- - < <(cat "$file") | sort | gives $'a\nb\nc'
	done
}

@test "--per-file names each member, wherever tasks are cut" {
	make_members
	tar czf in.tgz d/1 d/sub/é.gz
	for size in 1 1M; do
		mr-master -s $size --header drop --per-file -m "sed \"s|^|\$MR_INPUT_FILE |\"" in.tgz |
			gives $'in.tgz/d/1 a\nin.tgz/d/sub/é.gz c'
	done
}

@test "joined tar files are read whole, and joined zip files are refused" {
	echo a >a
	echo b >b
	cat <(tar c a) <(tar c b) >in.tar
	mr-master in.tar | gives $'a\nb'
	zip -q a.zip a
	zip -q b.zip b
	cat a.zip b.zip >in.zip
	refused in.zip
}

@test "a tar file that is cut anywhere before its end mark is whole fails" {
	seq 200 >a
	seq 5 >b
	cat a b >plain
	tar c -b 1 a b >in.tar
	equal "$(survivors cut in.tar plain 16)" 0
	gzip <in.tar >in.tgz
	equal "$(survivors cut in.tgz plain)" 0
}

@test "a flipped bit in a tar header, or in a compressed tar file, fails" {
	: >a
	: >b
	tar c -b 1 a b >in.tar
	# A header's checksum ends in two bytes that it does not cover.
	(($(survivors flip in.tar a "$STRIDE") <= 4))
	seq 200 >a
	tar cz a >in.tgz
	(($(survivors flip in.tgz a) <= 10))
}

@test "a zip file that is cut fails, and no flipped bit changes what is read" {
	seq 200 >a
	seq 5 >b
	cat a b >plain
	zip -qX in.zip a b
	equal "$(survivors cut in.zip plain)" 0
	# Times, versions and permissions have no checksum.
	(($(survivors flip in.zip plain) < 100))
}

@test "garbage after an archive fails" {
	echo a >a
	{ tar c a && echo garbage; } >in.tar
	refused in.tar
	zip -q in.zip a
	echo garbage >>in.zip
	refused in.zip
}

@test "an error in a member names the archive and the member" {
	seq 1000 | gzip | head -c 100 >cut.gz
	echo a >a
	tar cf in.tar a cut.gz
	fails 1 mr-master in.tar
	contains "${stderr:?}" in.tar cut.gz 'cut short'
	echo b >b
	mr-master --skip-bad-files 1 in.tar b | gives b
}

@test "members that cannot be read are refused, not passed over" {
	echo a >a
	zip -q -P secret in.zip a
	fails 1 mr-master in.zip
	contains "$stderr" in.zip encrypted
}

@test "an empty tar file is no lines" {
	tar cf in.tar -T /dev/null
	tar czf in.tar.gz -T /dev/null
	mr-master -r 'wc -c' in.tar in.tar.gz | gives 0
}

@test "a sparse member keeps its holes" {
	printf a >sparse
	truncate -s 100K sparse
	tar cSf in.tar sparse
	records -- in.tar | cmp - <(cat sparse && echo)
}

@test "text that only resembles an archive is text" {
	local texts=('#mtree\n./a type=file size=3\n' '!<arch>\n' '070701\n' '070707\n' 'BZh hello\n'
		'PK\n' 'PK is a name\n' 'WARC/1.0\n' 'a\nb\nbegin 644 x\n#86)C\n`\nend\n'
		'begin-base64 644 x\nYWJj\n====\n' '%257sustar  \n%300s\n' '%257sustar   %300s\n' 'LRZI\n')
	for text in "${texts[@]}"; do
		# shellcheck disable=SC2059
		printf "$text" >in
		records -- in | cmp - in
	done
	{ head -c 2048 /dev/zero && echo; } >in
	records -- in | cmp - in
	echo a >a
	{ echo text && zip -q - a && echo; } | cat >in
	records -- in | sed -n 1p | gives text
}
