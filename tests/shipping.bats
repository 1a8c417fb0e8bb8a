#!/usr/bin/env bats
# --file and --archive, and the other general options that Hadoop's jobs need.

load common

@test "commands run in a private directory with what was shipped and what they name" {
	mkdir -p data/deep
	echo table >data/deep/t
	echo 'cat words deep/t' >script
	echo one >data/list
	touch unrelated
	run -0 mr-master --file 'data/list#words' --file data/deep/ -m 'sh script; ls; touch litter' --private-directory \
		-r 'cat; test ! -e litter && stat -c %a .' </dev/null
	equal "$(xargs <<<"$output")" 'data deep one script table words 700'
	[[ ! -e litter ]]
	nothing_left
}

@test "a file of the caller's that only a script names is not missed in silence" {
	seq 3 >in
	seq 2 | tee mask.bed >chr1.bed
	for case in 'mask.bed:"mask.bed"' 'chr1.bed:("chr" 1 ".bed")'; do
		echo "BEGIN { while ((getline k <${case#*:}) > 0) mask[k] } !(\$1 in mask)" >f.awk
		fails 1 mr-master in --file f.awk -m 'awk -f f.awk'
		contains "$stderr" "looked for ${case%:*}, which was not shipped: add --file ${case%:*}"
		mr-master in --file f.awk --file "${case%:*}" -m 'awk -f f.awk' | gives 3
	done
	mr-master in --file f.awk -m 'awk -f f.awk' --private-directory | cmp - in
	nothing_left
}

@test "a shipped script imports the caller's modules, and writes files of its own" {
	mkdir package work
	printf 'try:\n import os, helper\nexcept ImportError:\n print("none")\n' >map.py
	echo 'from package.inner import word; print(word)' >helper.py
	touch package/__init__.py
	echo 'word = "helped"' >package/inner.py
	mr-master --file map.py -m 'python3 map.py' </dev/null | gives helped
	echo theirs | tee copy.txt >work/list
	echo 'rm -f copy.txt; mkdir -p work; [ -e work/list ] || tee copy.txt' >own.sh
	echo ours | mr-master --file own.sh -m 'sh own.sh' 2>&1 | gives ours
	gives theirs <copy.txt
}

@test "a name that comes from the data or a variable is not missed in silence" {
	echo table | tee in >table
	fails 1 mr-master in --file in#other -m 'read -r name; cat "$name" 2>/dev/null || true'
	contains "$stderr" 'looked for table, which was not shipped: add --file table'
	echo 'cat "$NAME" 2>/dev/null || true' >map.sh
	NAME=table fails 1 mr-master in --file map.sh -m 'sh map.sh'
	contains "$stderr" 'add --file table'
}

@test "a pattern in a script matches what it would match in the caller's directory" {
	mkdir masks
	for name in a.bed b.bed notes.txt masks/c.bed masks/d.bed; do echo "$name" >"$name"; done
	echo 'cat *.bed 2>/dev/null || true' >top.sh
	echo 'import glob; [print(open(name).read(), end="") for name in glob.glob("*.bed")]' >top.py
	echo 'd=$(mktemp -d); ln -s "$PWD"/*.bed "$d"; cat "$d"/* 2>/dev/null || true' >linked.sh
	for command in 'sh top.sh' 'python3 top.py' 'sh linked.sh'; do
		fails 1 mr-master --file a.bed -m "$command" </dev/null
		contains "$stderr" 'looked for b.bed, which was not shipped: add --file b.bed'
		mr-master --file '*.bed' -m "$command" </dev/null | xargs | gives 'a.bed b.bed'
		mr-master --file a.bed --private-directory -m "$command" </dev/null | gives a.bed
	done
	touch masks/README
	echo 'cat masks/*.bed' >below.sh
	fails 1 mr-master --file masks/c.bed -m 'sh below.sh' </dev/null
	contains "$stderr" 'add --file masks/d.bed'
	mr-master --file 'masks/*.bed' -m 'sh below.sh' </dev/null | xargs | gives 'masks/c.bed masks/d.bed'
	mr-master --file masks -m 'sh below.sh' </dev/null | xargs | gives 'masks/c.bed masks/d.bed'
	nothing_left
}

@test "programs that follow no symbolic link find shipped files as the caller would, or name them" {
	mkdir masks
	echo mask | tee masks/a.bed >top.bed
	for command in 'find masks -type f' 'tar cf - masks | tar xOf -' 'stat -c %s top.bed' 'grep -r mask masks'; do
		mr-master --file masks --file top.bed -m "$command" </dev/null | gives "$(sh -c "$command")"
	done
	fails 1 mr-master --file top.bed -m 'find masks -type f' </dev/null
	contains "$stderr" 'add --file masks'
	fails 1 mr-master --file top.bed -m 'find . -name "*.bed" -type f' </dev/null
	contains "$stderr" 'add --file masks'
	mr-master --file masks --file top.bed -m 'cp -a masks "$MR_OUTPUT_DIR"; mv top.bed "$MR_OUTPUT_DIR"' -o out </dev/null
	cat out/masks/a.bed out/top.bed | xargs | gives 'mask mask'
	nothing_left
}

@test "a new file that a pattern would match is not hidden by --update" {
	echo a | tee in >a.bed
	echo 'cat *.bed' >map.sh
	job=(mr-master in --file a.bed -m 'sh map.sh' -o out --update)
	"${job[@]}"
	run -0 "${job[@]}"
	contains "$output" 'up to date'
	echo b >b.bed
	fails 1 "${job[@]}"
	contains "$stderr" 'add --file b.bed'
}

@test "a new file that a script looks for is not hidden by --update" {
	echo a | tee in >table
	echo 'cat optional 2>/dev/null || true' >map.sh
	job=(mr-master in --file table -m 'sh map.sh' -o out --update)
	"${job[@]}"
	run -0 "${job[@]}"
	contains "$output" 'up to date'
	touch optional
	fails 1 "${job[@]}"
	contains "$stderr" 'add --file optional'
}

@test "a command may replace a shipped file, but not write into what other attempts read" {
	echo a >table
	fails 1 mr-master --file table -m 'echo b >>table' </dev/null
	contains "$stderr" 'a command wrote table'
	mr-master --file table -m 'sed -i s/a/b/ table; cat table' -r 'cat - table' </dev/null | xargs | gives 'b a'
	gives a <table
}

@test "where a link leads out of a shipped directory, the file to ship is its target" {
	mkdir ref
	echo a >table
	ln -s ../table ref/link
	fails 1 mr-master --file ref -m 'cat ref/link' </dev/null
	contains "$stderr" 'add --file table'
	mr-master --file ref --file table -m 'cat ref/link' </dev/null | gives a
}

@test "after listing its directory, a command can still make a file that has a name of the caller's" {
	echo theirs | tee table >notes
	echo 'echo * >notes; cat notes' >own.sh
	mr-master --file table -m 'sh own.sh' </dev/null | grep -c 'notes own.sh table' | gives 1
	gives theirs <notes
}

@test "commands are not traced under --private-directory" {
	touch table
	mr-master --file table --private-directory -m 'grep TracerPid /proc/self/status | cut -f2' </dev/null | gives 0
}

@test "a job uses the files as they were when it began" {
	echo before >table
	mr-master --file table -m "echo after >$PWD/table" -r 'cat table' </dev/null | gives before
}

@test "archives keep their hidden files, links and execute bits" {
	mkdir -p tree/_pkg tree/empty
	echo 'echo ran' >tree/.run
	chmod +x tree/.run
	echo init >tree/_pkg/__init__.py
	ln -s _pkg/__init__.py tree/soft
	tar czf plain.tgz -C tree .
	(cd tree && zip -qry ../app.jar .)
	ln tree/.run tree/hard
	tar cf linked.tar -C tree .
	run -0 mr-master --archive plain.tgz --archive 'app.jar#app' --archive 'linked.tar#l' -R 0 \
		-m 'plain.tgz/.run; app/.run; l/hard; cat app/soft plain.tgz/soft; ls -d app/empty' </dev/null
	equal "$(xargs <<<"$output")" 'ran ran ran init init app/empty'
}

@test "nothing in an archive lands outside it" {
	mkdir outside source
	echo x >source/file
	ln -s "$PWD/outside" source/link
	mkfifo source/pipe
	tar cPf up.tar -C source --transform 's,^,../../../,' file
	tar cPf absolute.tar -C source --transform "s,^,$PWD/outside/," file
	tar cf through.tar -C source --transform 's,^file,link/file,' link file
	tar cf special.tar -C source pipe
	gzip -c source/file >lone.tar
	for case in 'up:leads out' 'absolute:leads out' 'through:leads through a link' 'special:not a file' 'lone:not a tar or zip'; do
		fails 1 mr-master --archive "${case%:*}.tar" -m cat </dev/null
		contains "$stderr" "${case%:*}.tar" "${case#*:}"
	done
	equal "$(ls outside)" ''
	nothing_left
}

@test "a missing file, and two of one name, are errors" {
	mkdir a b
	touch a/x b/x
	fails 1 mr-master --file absent </dev/null
	contains "$stderr" 'absent: cannot ship it'
	fails 1 mr-master --file a/x --file b/x </dev/null
	contains "$stderr" 'two shipped files are named x'
	mr-master --file a/x --file a/x </dev/null
}

@test "--reuse notices a changed shipped file, and mr-job reruns among the files" {
	mkdir lib
	echo in >in
	for version in 1 2; do
		echo "$version" >lib/table
		mr-master in --reuse cache --file 'lib#l' -m 'cat l/table' | gives "$version"
	done
	mr-master in --keep --file 'lib#l' -m 'cat l/table'
	mr-job rerun "$TMPDIR"/mr-job-* map-00000 | gives 2
}

@test "--format bytes feeds files as they are, and --lone-cr ends lines at any CR" {
	printf 'a\r\nb\rc\r' >in
	gzip -k in
	mr-master in.gz --format bytes -s 1 -m 'gzip -d | od -An -c' | xargs | gives 'a r n b r c r'
	for size in 1 100; do
		mr-master in --lone-cr -s "$size" -R 0 --counters counters | od -An -c | xargs | gives 'a n b n c n'
		grep -x $'counter\tmr\tmap input records\t3' counters
	done
}

@test "--pieces takes the place of mr-split, and a mapper is told where its piece lies" {
	seq 9 >in
	mr-split -s 8 in | awk -F'\t' -v OFS='\t' '$1 == 1 { $1 = 0; print }' >pieces
	mr-master --pieces pieces --per-file -R 0 -m 'echo $MR_INPUT_OFFSET $MR_INPUT_LENGTH; cat' | xargs | gives '8 8 5 6 7 8'
}
