#!/usr/bin/env bats
# No option that names a file to write destroys an input.

load common

@test "a merge replaces one of its segments whole, also through a link" {
	seq 50000 | mr-spill -o a.seg
	ln -s a.seg link
	mr-merge -o link a.seg
	mr-merge -o link link a.seg
	[[ -L link ]]
	mr-cat a.seg | cmp - <(seq 50000 | sed p | sort)
	head -c 40000 a.seg >cut.seg
	cp a.seg before
	fails 1 mr-merge -o link a.seg <(cat cut.seg)
	cmp a.seg before
	echo ./* | gives './a.seg ./before ./cut.seg ./link'
}

@test "a merge that leaves something out does not replace its segment" {
	seq 100 | mr-spill -R 2 -o a.seg
	cp a.seg before
	ln -s a.seg link
	echo a.seg >list
	fails 2 mr-merge -p 1 -o link a.seg
	contains "${stderr:?}" '-o link' 'destroy an input'
	fails 2 mr-merge -p 1 -o a.seg --segments-from list
	fails 2 mr-merge -p 1 -o link <a.seg
	fails 2 mr-merge -a count -o a.seg a.seg
	cmp a.seg before
}

@test "a stage's -o replaces only a segment or an empty file" {
	seq 3 >in
	ln -s in link
	mr-split in >pieces
	fails 2 mr-spill -o link <in
	contains "$stderr" '-o link' 'not a segment'
	fails 2 mr-spill -o in --pieces pieces
	fails 2 mr-spill -o pieces --pieces pieces
	fails 2 mr-merge -o in < <(mr-spill <in)
	cmp in <(seq 3)
	: >empty
	for _ in 1 2; do mr-spill -o empty --pieces pieces; done
	mr-cat empty | cmp - in
	seq 3 | mr-spill -o /dev/stdout | mr-cat | cmp - in
}

@test "--counters and --report replace only what they wrote" {
	mkdir logs
	seq 3 >logs/a
	ln logs/a same
	for option in --counters --report; do
		fails 2 mr-master logs "$option" same
		contains "$stderr" "$option same" 'an input'
		fails 2 mr-master --files-from - "$option" logs/a <<<logs/a
		cmp logs/a <(seq 3)
		for _ in 1 2; do mr-master logs "$option" "own$option" | cmp - logs/a; done
		cp "./own$option" before
		fails 2 mr-master "./own$option" "$option" "own$option"
		cmp "./own$option" before
	done
}

@test "--save-input does not replace what the attempt reads" {
	seq 3 >in
	ln -s in link
	mr-master in -m cat -r cat --keep -T . >/dev/null
	fails 2 mr-job rerun mr-job-* map-00000 --save-input link
	contains "$stderr" --save-input 'destroy an input'
	cmp in <(seq 3)
	fails 2 mr-job rerun mr-job-* reduce-00000 --save-input mr-job-*/map-00000.0.segment
	for _ in 1 2; do mr-job rerun mr-job-* reduce-00000 --save-input fed; done
	cmp fed in
}

@test "--parts does not write over a segment" {
	seq 100 | mr-spill -R 2 -o part-00001
	cp part-00001 before
	fails 2 mr-reduce --parts 2 part-00001
	contains "$stderr" part-00001 --parts
	cmp part-00001 before
}
