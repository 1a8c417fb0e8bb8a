#!/usr/bin/env bats
# Hard and symbolic links in archives.

load common
load inputs

@test "a hard link is read as tar would unpack it: from a file, a pipe, or another archive" {
	mkdir d
	seq 50000 >d/a
	echo hidden >d/.b
	echo packed | gzip >d/c.gz
	: >d/empty
	ln d/.b d/.e
	ln d/a d/f
	ln d/.b d/g
	ln d/c.gz d/h
	echo late >d/i
	ln d/i d/j
	ln d/empty d/k
	ln d/a d/l
	mr-master -R 0 d >expected
	tar cf in.tar --sort name d
	gzip -k in.tar
	zip -q in.zip in.tar.gz
	for input in in.tar in.tar.gz in.zip -; do
		mr-master -R 0 "$input" < <(cat in.tar) | cmp - expected
		mr-master -R 0 -s none "$input" < <(cat in.tar.gz) | cmp - expected
	done
	# shellcheck disable=SC2016
	mr-master --per-file -m 'sed -n "s|^late|$MR_INPUT_FILE|p"' in.tar | gives $'in.tar/d/i\nin.tar/d/j'
	nothing_left
}

@test "a file that tar was given twice is read once" {
	echo a >a
	ln a b
	tar cf in.tar a ./a b b
	mr-master in.tar | gives $'a\na'
}

@test "a hard link to a member that is gone is an error" {
	echo a >a
	ln a b
	tar cf in.tar a b
	tar --delete -f in.tar a
	fails 1 mr-master in.tar
	contains "${stderr:?}" in.tar 'b: it is a hard link to a'
}

@test "only a hard link needs room for a copy of a piped tar file" {
	unshare --mount true || skip 'cannot make a mount namespace'
	seq 300000 >a
	ln a b
	mkdir small spool
	local in_small=(unshare --mount sh -c 'mount -t tmpfs -o size=1m tmpfs small && mr-split -T small --spool spool')
	tar c a | "${in_small[@]}" | mr-map | cmp - a
	run -1 "${in_small[@]}" < <(tar c a b)
	contains "$output" 'hard link' 'needs room'
}

@test "what a symbolic link leads to is read once, and it is an error if it is not read at all" {
	mkdir -p d/sub d/.hidden
	echo a | tee d/sub/a d/.hidden/a >outside
	ln -s sub/a d/file
	ln -s sub d/directory
	ln -s ../directory/a d/sub/through
	ln -s nowhere d/.dangling
	mkfifo d/pipe
	tar cf in.tar --sort name d
	mr-master in.tar | gives a
	rm d/pipe
	for target in ../outside ../../outside "$PWD/outside" sub/missing .hidden/a; do
		ln -sfn "$target" d/link
		rm -f in.zip
		tar cf in.tar d
		zip -qry in.zip d
		for archive in in.tar in.zip; do
			fails 1 mr-master $archive
			contains "$stderr" $archive "d/link: the link leads to $target"
		done
	done
}

@test "in a store, hard links and names with _ are read too, but mr-streaming has Hadoop's rule" {
	export RCLONE_CONFIG=/dev/null RCLONE_CONFIG_HERE_TYPE=local
	mkdir d
	echo a >a
	ln a b
	tar czf d/_in.tgz a b
	echo plain | tee d/_SUCCESS >d/plain
	mr-master "here:$PWD/d" | gives $'a\na\nplain'
	mr-streaming -input "here:$PWD/d" -output out -mapper cat
	gives "plain$TAB" <out/part-00000
}
