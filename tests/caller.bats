#!/usr/bin/env bats
# A command has the caller's directory and variables on any worker, or the job says what it lacks.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # commands are expanded by the job; helpers set variables

load common
load cluster
load launch

# A filter that opens a file which no command line names, and that does without if it is missing.
make_filter() {
	echo 'BEGIN { while ((getline k <"mask.bed") > 0) mask[k] } !($1 in mask)' >f.awk
	seq 0 95 >mask.bed
	grep "^96$TAB" in >filtered
}

# elsewhere STATUS OPTION...: run a job on the host a, which does not see our directory.
elsewhere() {
	start_worker a
	listen "${@:2}"
	exits "$master" "$1"
	wait "${workers[a]}"
}

@test "--ssh gives commands the caller's variables and tools, but not its login or its stores' keys" {
	start_sshd
	mkdir bin
	printf '#!/bin/sh\necho our-rev\n' >bin/rev
	chmod +x bin/rev
	greet() { echo hello; }
	export -f greet
	MINQ=9 TOKEN=secret AWS_ACCESS_KEY_ID=id AWS_REGION=north USER=caller PATH=$PWD/bin:$PATH \
		world mr-master --ssh node-a "${SSH[@]}" in -R 0 --env AWS_REGION --report page.html \
		-m 'echo $MINQ "[${AWS_ACCESS_KEY_ID-}]" $AWS_REGION $USER; rev; greet' | xargs |
		gives '9 [] north root our-rev hello'
	run -1 grep -E 'secret|north' page.html
	cluster_is_clean
}

@test "on a shared disk commands run in the caller's directory, wherever the worker was started" {
	make_cluster
	make_filter
	(cd "$COMMON" && umask 077 && SHARED=1 ONLY_HERE=1 on a mr-worker --key-file "$KEY" -j 1 "$MASTER") 3>&- &
	umask 022
	listen in -s 100K -R 0 -m 'awk -f f.awk; echo "${ONLY_HERE-unset}" >chunk.$MR_TASK'
	exits "$master" 0
	cmp stdout filtered
	cat chunk.* | xargs | gives 'unset unset'
	stat -c %a chunk.map-00000 | gives 644
	echo own >"$COMMON/in"
	(cd "$COMMON" && SHARED=1 on a mr-worker --key-file "$KEY" -j 1 "$MASTER") 3>&- &
	world mr-master --listen "$MASTER" --key-file "$KEY" -j 0 a:in -m cat | gives own
}

@test "on a shared disk --file hides neither a module nor, in silence, a table" {
	export SHARED=1
	make_cluster
	make_filter
	elsewhere 1 in --file f.awk -m 'awk -f f.awk'
	said 'map-00000 on a: looked for mask.bed, which was not shipped: add --file mask.bed$'
	echo 'import helper' >map.py
	echo 'print("helped")' >helper.py
	elsewhere 0 in --file map.py -m 'python3 map.py'
	gives helped <stdout
}

@test "with no shared disk, a file that a command looks for is named with the option that ships it" {
	make_cluster
	make_filter
	elsewhere 1 in -R 0 -m 'awk -f f.awk'
	said 'map-00000 on a: looked for mask.bed, which was not shipped: add --file mask.bed$'
	[[ ! -s stdout ]]
	elsewhere 0 in -R 0 -m '[ -e nowhere ] || awk -f f.awk' --file 'm*.bed'
	cmp stdout filtered
	elsewhere 1 in -m 'shopt -s nullglob; cat /dev/null *.bed'
	said 'listed the directory \., .* add --file'
	echo "cat $PWD/mask.bed || :" >whole-path.sh
	elsewhere 1 in -m 'sh whole-path.sh'
	said "looked for $PWD/mask.bed, which is not on that machine"
	cluster_is_clean
}

@test "with no shared disk, a file that a command leaves fails the job, unless it is meant to go" {
	make_cluster
	elsewhere 1 in -R 0 -m 'gzip >chunk.$MR_TASK.gz'
	said 'a command wrote chunk.map-00000.gz, .*MR_OUTPUT_DIR.*--private-directory'
	echo first >log
	elsewhere 1 in -R 0 --file log -m 'echo more >>log'
	said 'a command wrote log,'
	elsewhere 0 in -m 'mkdir -p d; cat >d/copy; cat d/copy; rm d/copy'
	cmp stdout sorted
	[[ ! -s stderr ]]
	touch far
	elsewhere 1 in -m "tee $PWD/far"
	said "map-00000 on a: a command wrote $PWD/far, which stays on that machine.*MR_OUTPUT_DIR"
	on a sh -c 'mount -t tmpfs tmpfs /var/tmp && exec "$@"' - mr-worker --key-file "$KEY" -j 1 "$MASTER" 3>&- &
	listen in -m "tee /var/tmp/cache $COMMON/shared"
	exits "$master" 0
	sed 's/, as others.*//' stderr | gives 'mr-master: warning: map-00000 has left /var/tmp/cache on a'
	elsewhere 0 in -m 'tee litter' --private-directory
	cmp stdout sorted
	mr-master in -m 'tee litter' --private-directory | cmp - sorted
	[[ ! -e litter ]]
}

@test "a shipped script keeps its place among shipped neighbours, and a missing module is named" {
	make_cluster
	mkdir -p 'our tools' data
	printf 'try:\n import helper\nexcept ImportError:\n print("none")\n' >'our tools/map.py'
	echo 'print("helped")' >'our tools/helper.py'
	echo 'cat data/table' >show.sh
	echo rows >data/table
	for script in "$PWD/our tools/map.py" 'our tools/map.py'; do
		elsewhere 1 in -R 0 -m "python3 '$script'"
		said "add --file 'our tools/helper.py'"
		job=(in -R 0 -m "python3 '$script'; sh show.sh" --file 'our tools/helper.py' --file data/table)
		elsewhere 0 "${job[@]}"
		xargs <stdout | gives 'helped rows'
		mr-master "${job[@]}" | cmp - stdout
	done
}

@test "a missing module is named though its directory's name looks like a pattern" {
	make_cluster
	mkdir 'tools [{1,2}]'
	printf 'try:\n import helper\nexcept ImportError:\n print("none")\n' >'tools [{1,2}]/map.py'
	touch 'tools [{1,2}]/helper.py'
	elsewhere 1 in -R 0 -m "python3 'tools [{1,2}]/map.py'"
	said 'add --file .*/helper.py'
}

@test "a script on PATH that is too large to ship is left to the worker, as a binary is" {
	make_cluster
	mkdir bin
	printf '#!/bin/sh\necho large; exit\n' >bin/large
	truncate -s 65M bin/large
	chmod +x bin/large
	PATH=$PATH:$PWD/bin elsewhere 0 in -R 0 -m 'echo large'
	gives large <stdout
	PATH=$PATH:$PWD/bin elsewhere 1 in -R 0 -m large
	said 'bin/large'
}

@test "--setup runs in each command's shell, takes no input, adds no output, and must succeed" {
	seq 3 >in
	echo 'cat; echo loaded; twice() { sed p; }' >setup.sh
	mr-master in --setup '. ./setup.sh' -m twice -r twice 2>stderr | uniq -c | xargs | gives '4 1 4 2 4 3'
	xargs <stderr | gives 'loaded loaded'
	fails 1 mr-master in --setup false -m cat --ok-status 1
	contains "$stderr" '--setup has failed, with status 1'
}

@test "a cluster backs up by default only the phases that run no command" {
	backed_up() {
		mr-master --ssh a --print-plan "$@" | awk '$2 ~ /^(map|reduce)-speculation/ { print $2 }' | xargs
	}
	backed_up | gives 'map-speculation reduce-speculation'
	backed_up -m cat | gives reduce-speculation
	backed_up -r cat | gives map-speculation
	backed_up -c cat | gives ''
	seq 3 >in
	mr-streaming -D 'mr.options=--ssh a --print-plan' -D mapreduce.reduce.speculative=false \
		-input in -output out -mapper cat -reducer cat 2>/dev/null | grep -Eo '[a-z-]*(map|reduce)-speculation' | xargs |
		gives 'map-speculation no-reduce-speculation'
}

@test "the attempt of a worker that is stuck or cut off has ended when its task starts elsewhere" {
	make_cluster
	needs nft
	for strike in "signal_host STOP a ^mr-worker$" 'cut_off a'; do
		rm -f "$COMMON/starts"
		start_worker a --once
		listen in -R 0 --worker-timeout 1.5 \
			-m "exec 9>$COMMON/lock; flock -n 9 || echo overlap; $NOTE; ((MR_ATTEMPT > 0)) || sleep 60"
		await started map-00000.0
		start_worker b
		$strike
		exits "$master" 0
		started 'map-00000.1 b'
		gives '' <stdout
		signal_host KILL a || :
	done
}

@test "--slurm on a shared disk gives the local result, and leaves the commands' files" {
	export SHARED=1
	start_slurm
	make_filter
	world mr-master --slurm --nodes 2 in -s 100K -R 0 -m 'awk -f f.awk | tee chunk.$MR_TASK' | cmp - filtered
	cat chunk.* | cmp - filtered
}

@test "--slurm keeps stores' keys from commands but not from rclone, and needs no shared directory" {
	needs rclone
	start_slurm
	mkdir project
	cp in "$COMMON"
	cd project
	AWS_SECRET_ACCESS_KEY=key AWS_REGION=north RCLONE_CONFIG_R_TYPE=alias RCLONE_CONFIG_R_REMOTE=$COMMON \
		world mr-master --slurm r:in -R 0 --env AWS_REGION -m 'wc -l; env | grep -E "^(AWS|RCLONE)_"' 2>&1 |
		xargs | gives '20000 AWS_REGION=north'
}

@test "the work that is kept for --resume has no value of --env" {
	seq 3 >in
	fails 1 mr-master in -o out --resume --attempts 1 --env "TOKEN=hidden-$$" -m cat -r false
	grep -q commit .out.mr-stage/journal
	run -1 grep -r "hidden-$$" . "$TMPDIR"
}

@test "a plan and a dry run print no value of --env" {
	for option in --print-plan --dry-run; do
		TOKEN=hidden-$$ run -0 mr-master --ssh a /dev/null -m cat --env TOKEN --env "TYPED=hidden-$$" "$option"
		[[ $output == *TYPED* && $output != *hidden-$$* ]]
	done
}

@test "printed scripts take the values of --env from variables, and stop without them" {
	echo line >in
	job=(in -R 0 -m 'printenv TOKEN' --env "TOKEN=hidden-$$")
	mr-master "${job[@]}" --dry-run >dry-run
	mr-master "${job[@]}" --keep 2>stderr | gives "hidden-$$"
	mr-job rerun --print "$(sed -n 's/.*kept in //p' stderr)" map-00000 >again
	for script in dry-run again; do
		run -1 grep "hidden-$$" "$script"
		TOKEN=other fails 1 bash "$script"
		contains "$stderr" MR_ENV_TOKEN
		MR_ENV_TOKEN='a b' bash "$script" | gives 'a b'
	done
}

@test "with no shared disk, a pattern beside shipped files misses nothing in silence" {
	make_cluster
	echo a | tee in >a.bed
	echo b >b.bed
	echo 'cat *.bed 2>/dev/null || true' >map.sh
	elsewhere 1 in --file a.bed -m 'sh map.sh'
	said 'looked for b.bed, which was not shipped: add --file b.bed$'
	elsewhere 0 in --file '*.bed' -m 'sh map.sh'
	xargs <stdout | gives 'a b'
	echo 'import pathlib; [print(p.read_text(), end="") for p in pathlib.Path(__file__).resolve().parent.glob("*.bed")]' >map.py
	elsewhere 1 in --file a.bed -m 'python3 map.py'
	said 'add --file b.bed$'
	elsewhere 0 in -m 'stat -c %s a.bed'
	gives 2 <stdout
	touch -d @1000000000 a.bed b.bed
	elsewhere 0 in --file a.bed -m 'stat -c %Y a.bed b.bed'
	xargs <stdout | gives '1000000000 1000000000'
}

@test "a pool that does not see its client's directory names what a command misses there" {
	make_cluster
	make_filter
	mv f.awk mask.bed "$DISKS/a/work"
	world mr-master --serve --state state --listen "$MASTER" --key-file "$KEY" -j 1 -S 1G 2>stderr 3>&- &
	await said listening
	job=(on a mr-master --master "$MASTER" --key-file "$KEY" "$PWD/in" -R 0 -m 'awk -f f.awk')
	fails 1 "${job[@]}"
	contains "$stderr" 'add --file mask.bed'
	"${job[@]}" --file mask.bed | cmp - filtered
}
